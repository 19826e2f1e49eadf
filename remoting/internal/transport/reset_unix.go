//go:build unix

package transport

import (
	"net"
	"syscall"
)

// IsReset reports whether the client has reset the connection, or we have closed it. What the client
// sent before that can still be read, so reading does not show it.
func (c *Conn) IsReset() bool {
	tcp, isTCP := c.socket.(*net.TCPConn)
	if !isTCP {
		return false
	}
	var hasNoPeer error
	raw, err := tcp.SyscallConn()
	if err == nil {
		err = raw.Control(func(descriptor uintptr) { _, hasNoPeer = syscall.Getpeername(int(descriptor)) })
	}
	return err != nil || hasNoPeer != nil
}
