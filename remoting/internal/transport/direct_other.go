//go:build !linux || race

package transport

import "net"

// direct changes nothing here. The race detector must see each read and write of a socket, in order to
// know that a request comes before its reply.
func direct(socket net.Conn) net.Conn { return socket }
