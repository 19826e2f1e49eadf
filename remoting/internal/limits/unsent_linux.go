package limits

import (
	"net"

	"golang.org/x/sys/unix"
)

// LimitUnsent lets an [Outlet] see a slow client's progress. Otherwise Linux queues
// megabytes, and a blocked write goes on only once a third of them has been read.
// It does nothing for a connection that is not TCP.
func LimitUnsent(socket net.Conn) {
	if tcp, ok := socket.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, writeChunk)
			})
		}
	}
}
