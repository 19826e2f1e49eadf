package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// A closing server serves a connection until that has been quiet for closingQuiet, or for
// closingLimit at most. It cuts the connection off at closeLimit.
const (
	closingQuiet = 20 * time.Millisecond
	closingLimit = 200 * time.Millisecond
	closeLimit   = 400 * time.Millisecond
)

// lingerLimit is how long a refused client gets to read why.
const lingerLimit = time.Second

var (
	// errHangUp ends a connection whose client may still be sending, and must get its replies.
	errHangUp = errors.New("the server is hanging up")
	// errCutOff ends a connection at once.
	errCutOff = errors.New("the connection was cut off")
)

// Conn is one connection. It has at most one goroutine at a time, and belongs to that unless a method says otherwise.
type Conn struct {
	// Addr and Origin are those of the client, which may be behind a trusted proxy.
	Addr   string
	Origin access.Origin
	Opened time.Time

	server  *Server
	socket  net.Conn
	stream  net.Conn // It is the socket, or TLS over that.
	handler Handler  // It is nil before the first frame and after the last.
	later   laterReplies
	parking parking

	isAdmitted bool // It counts against maxConnections.
	isRefused  bool // It stays open only to be told why.

	successor    func(context.Context, net.Conn) // It is set by HandOver.
	isHandedOver atomic.Bool

	lastTraffic  time.Time
	readDeadline time.Time     // It is the one that is set on the socket, or zero.
	grace        backend.Grace // The current silence has been excused by so much.
	serveUntil   time.Time     // It is set once the connection knows that the server is closing.
	skipping     int           // So many bytes of a refused frame are still to come.
	waitUntil    time.Time     // It is set once the current request has had to wait for room.

	in  limits.Inbox
	out limits.Outlet
}

func newConn(s *Server, socket net.Conn) *Conn {
	addr := socket.RemoteAddr().String()
	c := &Conn{
		Addr: addr, Origin: access.OriginAt(addr), Opened: time.Now(),
		server: s, socket: socket, stream: direct(socket), lastTraffic: time.Now(),
		in: limits.Inbox{Budget: s.Limits.Requests},
	}
	c.InitOutlet(&c.out)
	return c
}

// InitOutlet sets up an outlet that cuts this connection off if its client is too slow.
func (c *Conn) InitOutlet(outlet *limits.Outlet) {
	outlet.Share, outlet.StallTimeout = c.server.Limits.Replies, limits.StallTimeout(c.server.Settings)
	outlet.Drop = c.dropSlowReader
}

// IsTLS reports whether the connection is encrypted.
func (c *Conn) IsTLS() bool {
	_, isTLS := c.stream.(*tls.Conn)
	return isTLS
}

// Refusal returns the reply for a connection beyond maxConnections, and nil for any other. Such
// a connection is closed after its first batch, unless it is handed over.
func (c *Conn) Refusal() *messages.Error {
	if c.isRefused {
		return c.server.tooManyConnections()
	}
	return nil
}

// CutOff closes the connection. Any goroutine may call it.
func (c *Conn) CutOff() {
	_ = c.socket.Close()
	c.unpark()
}

// wake ends a read that is waiting. Any goroutine may call it.
func (c *Conn) wake() {
	_ = c.socket.SetReadDeadline(time.Now()) // It fails only on a closed socket.
	c.unpark()
}

// run is the connection's goroutine. Unless serve parks the connection, run ends it.
func (c *Conn) run(serve func() error) {
	stop := context.AfterFunc(c.server.closing, func() {
		c.wake()
		time.AfterFunc(closeLimit, c.CutOff)
	})
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			c.logPanic(cause)
		}
		stop()
		if !errors.Is(err, errParked) {
			c.end()
		}
	}()

	if err = serve(); errors.Is(err, errParked) {
		return
	}
	c.endHandler()
	if errors.Is(err, errHangUp) {
		c.linger()
	} else if c.successor != nil {
		c.in.Release()
		_ = c.socket.SetDeadline(time.Time{}) // It fails only on a closed socket.
		c.successor(c.server.closing, c.stream)
	}
}

// serveFromStart serves a new connection with the Handler that open returns.
func (c *Conn) serveFromStart(open func(*Conn) Handler) error {
	if err := c.readPreamble(); err != nil {
		return err
	}
	c.handler = open(c)
	return c.serveRequests()
}

func (c *Conn) serveRequests() error {
	for {
		if err := c.serveBatch(); err != nil {
			return err
		}
		if err := c.fill(c.later.areReady); err != nil {
			return err
		}
	}
}

func (c *Conn) end() {
	c.endHandler()
	c.CutOff()
	c.endParking()
	c.in.Release()
	if c.isAdmitted {
		c.server.connections.Leave()
	}
	c.server.running.Done()
}

func (c *Conn) endHandler() {
	if handler := c.handler; handler != nil {
		c.handler = nil
		handler.End(c.server.isClosing())
	}
}

// linger keeps a close from resetting the connection, which would make the client lose the
// replies that it has not read yet.
func (c *Conn) linger() {
	c.in.Release()
	_ = c.socket.SetDeadline(time.Now().Add(lingerLimit))
	top := c.socket
	if c.IsTLS() {
		top = c.stream
	}
	if half, ok := top.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// fill reads more bytes, for which the caller must have made room. It returns without any if
// they come too slowly, or once hasOtherWork reports true.
func (c *Conn) fill(hasOtherWork func() bool) error {
	for {
		if !c.serveUntil.IsZero() && time.Now().After(c.serveUntil) {
			return errHangUp
		}
		// Other work wakes us by setting the deadline, so we look for it only after we have set ours.
		c.armRead()
		if hasOtherWork() {
			return nil
		}
		if c.server.isClosing() && c.serveUntil.IsZero() {
			c.lastTraffic, c.serveUntil = time.Now(), time.Now().Add(closingLimit)
			continue
		}
		n, err := c.stream.Read(c.in.Space())
		if n > 0 {
			c.in.Filled(n)
			c.noteTraffic()
			return nil
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = c.readTimedOut()
		}
		if err != nil || c.in.IsTooSlow() {
			return err
		}
	}
}

func (c *Conn) logPanic(cause any) {
	c.server.Metrics.panics.Inc()
	c.server.Log.Error("connection panicked",
		zap.String("peer", c.Addr), zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
}
