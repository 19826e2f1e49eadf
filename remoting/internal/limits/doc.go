// Package limits keeps every way into the server within its memory, its processors and its
// number of connections. TCP, HTTP and the gateway all use the same four parts:
//
//   - A [Budget] is the memory for requests, whose length is known before they are read.
//   - A [Share] is the memory for replies, whose size is known only once they are built.
//   - An [Outlet] drops a client that does not take its replies, and so frees their memory.
//   - [Connections] admits so many connections, and a few more to be told why they are refused.
//
// A caller that finds no room waits, and its connection is not read meanwhile. It is refused
// only after [LongestWait].
package limits
