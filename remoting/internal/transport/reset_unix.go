//go:build unix

package transport

import (
	"cmp"
	"net"
	"syscall"
)

// IsReset reports whether the client has reset the connection, or we have closed it. What the client
// sent before that can still be read, so reading does not show it.
func (c *Conn) IsReset() bool {
	tcp, isTCP := c.socket.(*net.TCPConn)
	return isTCP && withDescriptor(tcp, hasPeer) != nil
}

func hasPeer(descriptor int) error {
	_, err := syscall.Getpeername(descriptor)
	return err
}

// withDescriptor keeps a file's descriptor from being closed, and so from being reused, while use runs.
func withDescriptor(file syscall.Conn, use func(descriptor int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(descriptor uintptr) { useErr = use(int(descriptor)) })
	return cmp.Or(err, useErr)
}
