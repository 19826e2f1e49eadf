// Package manual_test runs the programs of docs/embedding.md, and uses the Go API as that page tells
// a host to. A change that needs an edit of these tests would break a host's program in the same way.
package manual_test
