//go:build !race

package transport

import (
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"unsafe"
)

// directSocket reads and writes without telling Go's scheduler, which is safe because a socket's calls
// never block. An ordinary call wakes the runtime's monitor thread whenever that is asleep. A server
// is mostly idle between two clients, so those wake-ups would be an eighth of its processor time.
type directSocket struct {
	net.Conn
	raw syscall.RawConn
}

// direct returns a faster way to read from and write to a socket, or else the socket itself.
func direct(socket net.Conn) net.Conn {
	if tcp, isTCP := socket.(*net.TCPConn); isTCP {
		if raw, err := tcp.SyscallConn(); err == nil {
			return &directSocket{socket, raw}
		}
	}
	return socket
}

func (s *directSocket) Read(data []byte) (int, error) {
	count, err := transfer(syscall.SYS_READ, s.raw.Read, data)
	if count == 0 && err == nil && len(data) > 0 {
		return 0, io.EOF
	}
	return count, err
}

func (s *directSocket) Write(data []byte) (written int, err error) {
	for count := 0; written < len(data) && err == nil; written += count {
		count, err = transfer(syscall.SYS_WRITE, s.raw.Write, data[written:])
	}
	return written, err
}

// systemCall holds the arguments and results of a read or a write. They are pooled, so that a lookup
// allocates nothing.
type systemCall struct {
	number uintptr
	data   []byte
	count  uintptr
	errno  syscall.Errno
	try    func(descriptor uintptr) (isDone bool) // It is tryOnce, made into a value only once.
}

var systemCalls = sync.Pool{New: func() any {
	call := &systemCall{}
	call.try = call.tryOnce
	return call
}}

func (c *systemCall) tryOnce(descriptor uintptr) (isDone bool) {
	start := unsafe.Pointer(unsafe.SliceData(c.data)) //nolint:gosec // A system call needs the address.
	for c.errno = syscall.EINTR; c.errno == syscall.EINTR; {
		c.count, _, c.errno = syscall.RawSyscall(c.number, descriptor, uintptr(start), uintptr(len(c.data)))
	}
	return c.errno != syscall.EAGAIN
}

// transfer makes one read or write. whenReady repeats the attempt until the socket is ready for it,
// and sees to deadlines and to a close.
func transfer(number uintptr, whenReady func(func(uintptr) bool) error, data []byte) (int, error) {
	call, _ := systemCalls.Get().(*systemCall)
	defer systemCalls.Put(call)
	call.number, call.data = number, data
	err := whenReady(call.try)
	call.data = nil
	switch {
	case err != nil:
		return 0, err
	case call.errno != 0:
		return 0, os.NewSyscallError("socket", call.errno)
	}
	return int(call.count), nil
}
