package transport

import (
	"context"
	"errors"
	"net"
	"os"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"
)

// The poller's table grows by a page at a time, and has room for 16 million descriptors.
const pageSize, pages = 4096, 4096

type page [pageSize]atomic.Pointer[Conn]

// poller unparks a connection once its socket has something to read. The sockets stay with Go's own
// poller too, so everything else about them is as usual.
type poller struct {
	epoll *os.File
	conns [pages]atomic.Pointer[page] // They are listed by their descriptors.
}

func (s *Server) startPoller() *poller {
	descriptor, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		s.Log.Warn("idle connections will take more memory, since epoll cannot be used", zap.Error(err))
		return nil
	}
	// Go then waits for this descriptor as for a socket, without a thread. It cannot fail on a new one.
	_ = unix.SetNonblock(descriptor, true)
	p := &poller{epoll: os.NewFile(uintptr(descriptor), "epoll")}
	s.Go(p.run)
	return p
}

// run returns once ctx has ended and no connection is parked. After that, watch fails.
func (p *poller) run(ctx context.Context) {
	context.AfterFunc(ctx, func() { _ = p.epoll.Close() })
	if raw, err := p.epoll.SyscallConn(); err == nil {
		_ = raw.Read(p.unparkReadable) // It ends when the file is closed.
	}
	_ = p.epoll.Close()
	for i := range p.conns {
		for j, conns := 0, p.conns[i].Load(); conns != nil && j < pageSize; j++ {
			p.unpark(i*pageSize + j)
		}
	}
}

func (p *poller) unparkReadable(epoll uintptr) (isDone bool) {
	var events [128]unix.EpollEvent
	for {
		count, err := unix.EpollWait(int(epoll), events[:], 0)
		for i := range count {
			p.unpark(int(events[i].Fd))
		}
		if count < len(events) && !errors.Is(err, unix.EINTR) {
			return err != nil
		}
	}
}

func (p *poller) unpark(descriptor int) {
	if c := p.entry(descriptor).Load(); c != nil {
		c.unpark()
	}
}

func (p *poller) entry(descriptor int) *atomic.Pointer[Conn] {
	conns := &p.conns[descriptor/pageSize]
	if conns.Load() == nil {
		conns.CompareAndSwap(nil, new(page))
	}
	return &conns.Load()[descriptor%pageSize]
}

// watch has the connection unparked once, as soon as its socket is readable or has ended.
func (p *poller) watch(c *Conn) error {
	socket, _ := c.socket.(*net.TCPConn)
	return withDescriptor(socket, func(descriptor int) error {
		if descriptor >= pages*pageSize {
			return unix.EMFILE
		}
		c.parking.descriptor = descriptor
		change := unix.EPOLL_CTL_ADD
		if p.entry(descriptor).Swap(c) == c {
			change = unix.EPOLL_CTL_MOD
		}
		event := unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT, Fd: int32(descriptor)}
		return withDescriptor(p.epoll, func(epoll int) error {
			return unix.EpollCtl(epoll, change, descriptor, &event)
		})
	})
}

// forget leaves alone a later connection that has been given the same descriptor.
func (p *poller) forget(c *Conn) { p.entry(c.parking.descriptor).CompareAndSwap(c, nil) }
