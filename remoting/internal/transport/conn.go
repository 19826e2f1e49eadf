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

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// How a closing server treats a connection: it serves it until it has been
// quiet for drainQuiet, or for drainLimit at most, and cuts it off at closeLimit.
const (
	drainQuiet = 20 * time.Millisecond
	drainLimit = 200 * time.Millisecond
	closeLimit = 400 * time.Millisecond
)

// lingerLimit is how long a refused client gets to read why.
const lingerLimit = time.Second

// errHangUp ends a connection whose client may still be sending.
var errHangUp = errors.New("the server is hanging up")

// conn is one connection. It belongs to the goroutine that runs serve.
type conn struct {
	server     *Server
	socket     net.Conn
	stream     net.Conn // The socket, or TLS over it.
	addr       string   // For the log.
	origin     access.Origin
	turnedAway bool // It stays only to be told why.
	session    actors.Session
	watch      *watch // Nil if it has none.
	asides     asides
	caller     caller
	opened     time.Time
	successor  func(context.Context, net.Conn) // Set once it has been handed over.

	isHandedOver atomic.Bool // Read by accept, which would otherwise close one that it has turned away.

	rules     *access.Rules // That role was derived from.
	role      messages.Role
	signedFor messages.Role // The highest that a signature has given one of its requests.

	lastTraffic  time.Time
	readDeadline time.Time    // As set on the socket; zero for none.
	grace        actors.Grace // Of the current silence.
	drainUntil   time.Time    // Set once the connection knows that the server is closing.
	skipping     int          // What is left of a refused frame.

	hopelessAt time.Time // For the current request, once it has had to wait.
	pace       pace

	in  limits.Inbox
	out limits.Outlet
}

func newConn(s *Server, socket net.Conn) *conn {
	addr := socket.RemoteAddr().String()
	c := &conn{
		server: s, socket: socket, stream: socket, addr: addr, origin: access.OriginAt(addr),
		opened: time.Now(), lastTraffic: time.Now(), in: limits.Inbox{Budget: s.budget},
		out: limits.Outlet{Share: s.replies, StallTimeout: s.stallTimeout()},
	}
	c.out.Drop = c.dropSlowReader
	return c
}

func (c *conn) serve() {
	defer c.close(context.AfterFunc(c.server.closing, c.interrupt))
	defer func() {
		if cause := recover(); cause != nil {
			c.logPanic(cause)
		}
	}()
	err := c.readPreamble()
	if err == nil {
		c.session = c.server.backend.Connect(actors.Peer{Addr: c.addr, AccessKey: c.signedKey, HangUp: c.cutOff, AwaitsWrites: true})
	}
	for err == nil {
		if err = c.serveBatch(); err == nil {
			err = c.fill()
		}
	}
	c.endSession()
	if errors.Is(err, errHangUp) {
		c.linger()
	} else if c.successor != nil {
		c.handOver()
	}
}

// interrupt wakes the connection's goroutine when the server closes.
func (c *conn) interrupt() {
	_ = c.socket.SetReadDeadline(time.Now()) // It fails only on a closed socket.
	time.AfterFunc(closeLimit, c.cutOff)
}

// cutOff may be called from any goroutine.
func (c *conn) cutOff() { _ = c.socket.Close() }

func (c *conn) endSession() {
	c.endWatch()
	switch {
	case c.session == nil:
	case c.server.isClosing():
		c.session.Detach() // The brokers belong in the last snapshot.
	default:
		c.session.Close()
	}
	c.session = nil
}

func (c *conn) close(stopInterrupt func() bool) {
	stopInterrupt()
	c.endSession()
	c.cutOff()
	c.in.Release()
	if c.caller.record != nil {
		c.server.roster.Leave(c.caller.record)
	}
}

// linger keeps a close from resetting the connection, which would make the
// client lose the replies that it has not read yet.
func (c *conn) linger() {
	c.in.Release()
	_ = c.socket.SetDeadline(time.Now().Add(lingerLimit))
	top := c.socket
	if secured, ok := c.stream.(*tls.Conn); ok {
		top = secured
	}
	if half, ok := top.(interface{ CloseWrite() error }); ok && half.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// fill reads more bytes, for which the caller must have made room. It returns
// without any if they are overdue, or if a reply is due.
func (c *conn) fill() error {
	for {
		if !c.drainUntil.IsZero() && time.Now().After(c.drainUntil) {
			return errHangUp
		}
		if c.armRead(); c.pollIsDue() || c.hasAsideReply() { // In this order, since both wake us by the deadline.
			return nil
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
		if err != nil || c.isOverdue() {
			return err
		}
	}
}

func (c *conn) logPanic(cause any) {
	c.server.counters.panics.Add(1)
	c.server.log.Error("connection panicked", zap.String("peer", c.addr), zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
}
