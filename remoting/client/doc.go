// Package client talks to RocketMQ's name servers and controllers over the network.
// It works with this server and with Java's. Choose by what your program does:
//
//   - To send any request of package [messages], or to watch for changes, use [New].
//     A [Client] moves on when a server fails, and follows a controller's leader.
//   - To look routes up often, as a producer or a proxy does, use [NewRouteCache].
//     A [RouteCache] answers from memory, and outlasts the servers' restarts.
//   - To be a broker, use [Register]. A [Registration] keeps the broker in the
//     routes of every server until it is closed.
//
// Each takes a list of servers such as "a:9876;b:9876" and a [Config], is safe for
// concurrent use, and must be closed. For TLS, [TLSFiles] loads PEM files.
//
// # Errors
//
// Test them with [errors.Is]. A server's refusal is a [*messages.Error] of some
// [messages.Code], such as [messages.ErrNoTopic]. If no server answers, the error is
// [ErrUnavailable], and says what went wrong with each. A Registration works in the
// background, so check its [Registration.Err] from time to time, as in a health
// check. That also tells of an [ErrConflict] with another broker.
//
// # Roles
//
// Our server gives each caller a [messages.Role]. A RouteCache needs lookup, and with
// read it hears of changes at once. A Registration needs broker. A Client needs the
// role of each request that it sends.
package client
