// Package remoting serves RocketMQ's name server protocol over TCP, for
// unmodified brokers, clients and mqadmin.
//
// Each connection has one goroutine. It answers reads from the state that the
// actors have published, sends everything else to the actors as messages, and
// makes one write for each batch of requests that it read.
package remoting

import (
	"context"
	"errors"
	"net"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/buffers"
)

// Backend is the name server behind a [Server]: an [*actors.NameServer], which
// documents the methods, or something that stands in for one.
type Backend interface {
	Settings() *messages.Settings
	Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error
	Query(request messages.Request) messages.Reply
	Connect(peer actors.Peer) actors.Session
	OnNotice(deliver func(*messages.LowestIDChanged))
	Recovering() bool
	Done() <-chan struct{}
}

// Beyond maxConnections, this many at a time are told why before they are closed.
const maxTurnedAway = 128

// Server is a listener and its connections.
type Server struct {
	listener net.Listener
	backend  Backend
	settings *messages.Settings // None of those used here is live.
	log      *zap.Logger
	security *security
	budget   *buffers.Budget
	listing  chan struct{} // Has an item for each long list that is being built.
	batches  sync.Pool
	routes   routeCache
	meters   *meters

	closing    context.Context
	beginClose context.CancelFunc
	closed     chan struct{} // Closed once connections have had their time to finish.
	goroutines sync.WaitGroup
	admitted   atomic.Int64
	turnedAway atomic.Int64
}

// Serve serves backend on listener, in the background, until [Server.Close] or
// until backend stops. The limits, TLS and access rules come from the backend's
// settings. The logger may be nil. After an error, the listener is closed.
func Serve(listener net.Listener, backend Backend, log *zap.Logger) (*Server, error) {
	if log == nil {
		log = zap.NewNop()
	}
	settings := backend.Settings()
	sec, err := newSecurity(settings, log)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s := &Server{
		listener: listener, backend: backend, settings: settings, log: log, security: sec,
		budget: buffers.NewBudget(settings.MaxBufferedBytes), meters: newMeters(), closed: make(chan struct{}),
		listing: make(chan struct{}, max(1, runtime.GOMAXPROCS(0)/2)),
	}
	s.closing, s.beginClose = context.WithCancel(context.Background())
	if addr := ipOf(listener.Addr()); settings.AccessFile == "" && addr.IsValid() && !addr.IsLoopback() {
		log.Warn("anyone who can reach this port can delete topics or pose as a broker; set accessFile to restrict that",
			zap.Stringer("address", listener.Addr()))
	}
	notices := newNotifier(log)
	backend.OnNotice(notices.offer)
	s.goroutines.Go(func() { notices.run(s.closing) })
	s.goroutines.Go(func() { sec.followFiles(s.closing) })
	s.goroutines.Go(s.accept)
	s.goroutines.Go(func() {
		select {
		case <-backend.Done():
			s.beginClose()
		case <-s.closing.Done():
		}
		_ = listener.Close()
		time.AfterFunc(closeLimit, func() { close(s.closed) })
	})
	return s, nil
}

// Addr returns the listener's address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close stops accepting, answers the requests that have arrived, and closes the
// connections, all within half a second. Their brokers stay in the routes until
// their timeouts, so close the Server first and stop its backend second.
func (s *Server) Close() {
	s.beginClose()
	s.goroutines.Wait()
}

func (s *Server) isClosing() bool { return s.closing.Err() != nil }

func (s *Server) accept() {
	const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	for pause := firstPause; ; {
		socket, err := s.listener.Accept()
		if err == nil {
			pause = firstPause
			s.admit(socket)
			continue
		}
		if errors.Is(err, net.ErrClosed) || s.isClosing() {
			return
		}
		s.refuse(refusedAccept, "", err)
		select {
		case <-time.After(pause):
			pause = min(2*pause, longestPause)
		case <-s.closing.Done():
		}
	}
}

func (s *Server) admit(socket net.Conn) {
	s.meters.accepted.Add(1)
	c, count := newConn(s, socket), &s.admitted
	if s.admitted.Load() >= int64(s.settings.MaxConnections) {
		c.turnedAway, count = true, &s.turnedAway
		s.refuse(refusedConnections, c.addr, s.tooManyConnections())
		if s.turnedAway.Load() >= maxTurnedAway {
			_ = socket.Close()
			return
		}
	}
	count.Add(1)
	s.goroutines.Go(func() {
		defer count.Add(-1)
		c.serve()
	})
}
