// Package transport carries frames over a port: sockets, PROXY headers and TLS, batches,
// deadlines, and waiting for memory. It knows nothing of any request, and passes each to its
// connection's [Handler].
//
// A busy connection has one goroutine, which makes one write for each batch of requests that
// it has read. A quiet one is parked, and has none.
package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Handler serves the requests of one connection, on that connection's goroutine. A frame that
// it is given borrows the connection's buffer, so it must keep none of it.
type Handler interface {
	// Serve answers a request, or submits it, through the batch.
	Serve(*Batch, *wire.Frame)
	// Dropped is given the header of a request that has been refused for want of memory.
	Dropped(*Batch, *wire.Frame)
	// Refused is told of each request that is refused before it reaches the actors.
	Refused(wire.Ticket, *messages.Error)
	// EndBatch follows the last request of a batch, before the replies are written.
	EndBatch(*Batch)
	// End is called once, at the connection's end. It is told whether the server is closing.
	End(isClosing bool)

	// These are the methods of the connection's session with the actors.
	Submit(messages.Request, func(messages.Reply))
	Hold()
	Release()
}

// Config is what a [Server] needs. None of the settings that it uses is live.
type Config struct {
	Settings       *messages.Settings
	Limits         *limits.TCP
	TLS            func() *tls.Config // It returns nil if clients may not use TLS.
	TrustedProxies access.Networks
	// Recovering reports whether the process has just been paused.
	Recovering func() bool
	Metrics    *Metrics
	Log        *zap.Logger
}

// Server is some listeners and their connections.
type Server struct {
	Config
	connections *limits.Connections
	batches     sync.Pool
	poller      func() *poller // Its first call starts the poller. It returns nil if there can be none.

	closing    context.Context // It ends when Close is called.
	beginClose context.CancelFunc
	closed     context.Context // It ends once the connections have had their time to finish.
	running    sync.WaitGroup  // It counts the connections, and the work beside them.
}

// New returns a server that has no listener yet.
func New(config Config) *Server {
	most := config.Settings.MaxConnections
	s := &Server{Config: config, connections: limits.NewConnections(most, limits.Spare(most))}
	s.closing, s.beginClose = context.WithCancel(context.Background())
	closed, endClose := context.WithCancel(context.Background())
	s.closed = closed
	context.AfterFunc(s.closing, func() { time.AfterFunc(closeLimit, endClose) })
	s.poller = sync.OnceValue(s.startPoller)
	return s
}

// Go runs work beside the server. Its context ends when the server begins to close, and Close
// waits for it.
func (s *Server) Go(work func(context.Context)) { s.running.Go(func() { work(s.closing) }) }

// Close stops accepting, answers the requests that have arrived, and closes the connections,
// all within half a second.
func (s *Server) Close() {
	s.beginClose()
	s.running.Wait()
}

func (s *Server) isClosing() bool { return s.closing.Err() != nil }

// Accept serves a listener's connections, each with the Handler that open returns. Run it with
// [Server.Go]. It returns why the listener has ended, once that is closed.
func (s *Server) Accept(listener net.Listener, open func(*Conn) Handler) error {
	const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	closeListener := sync.OnceFunc(func() { _ = listener.Close() })
	defer closeListener() // If the close is under way, this waits for it, so that the port is free.
	defer context.AfterFunc(s.closing, closeListener)()
	for pause := firstPause; ; {
		socket, err := listener.Accept()
		if err == nil {
			pause = firstPause
			s.admit(socket, open)
			continue
		}
		if s.isClosing() {
			return net.ErrClosed
		}
		failsForGood := pause == longestPause && !isShortage(err)
		if failsForGood || errors.Is(err, net.ErrClosed) {
			return err
		}
		s.refuse(refusedAccept, "", err)
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-s.closing.Done():
		}
	}
}

// isShortage reports whether the system lacks descriptors or memory. That can last for long and
// still pass.
func isShortage(err error) bool {
	errno, _ := errors.AsType[syscall.Errno](err)
	return errno == syscall.EMFILE || errno == syscall.ENFILE || errno == syscall.ENOBUFS || errno == syscall.ENOMEM
}

func (s *Server) admit(socket net.Conn, open func(*Conn) Handler) {
	s.Metrics.accepted.Inc()
	limits.LimitUnsent(socket)
	c := newConn(s, socket)
	if _, isTCP := socket.(*net.TCPConn); isTCP {
		c.parking.poller = s.poller()
	}
	isAdmitted := s.connections.Admit()
	c.isAdmitted, c.isRefused = isAdmitted, !isAdmitted
	if !isAdmitted {
		s.refuse(refusedConnections, c.Addr, s.tooManyConnections())
	}
	s.running.Add(1)
	go c.run(func() error { return c.serveFromStart(open) })
	if isAdmitted {
		return
	}
	s.connections.KeepAsSpare(func() {
		if !c.isHandedOver.Load() {
			c.CutOff()
		}
	})
}

func (s *Server) tooManyConnections() *messages.Error {
	return messages.ErrBusy.With(
		fmt.Sprintf("the server has maxConnections (%d) connections already", s.Settings.MaxConnections))
}
