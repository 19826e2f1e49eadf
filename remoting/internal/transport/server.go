// Package transport serves a [Table] of requests on a port: connections, PROXY
// and TLS, roles, batches, deadlines and the memory budget. It knows no request
// code.
//
// Each connection has one goroutine, which makes one write for each batch of
// requests that it read.
package transport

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
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/clients"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
)

// Backend is what a connection needs of an [*actors.NameServer].
type Backend interface {
	Settings() *messages.Settings
	Connect(peer actors.Peer) actors.Session
	Recovering() bool
	Done() <-chan struct{}
}

// Spare returns how many connections a server may have beyond maxConnections for
// each of two purposes: to tell clients why they are closed, and to dial out.
func Spare(maxConnections int) int { return min(4+maxConnections/16, 256) }

// Server is a listener and its connections.
type Server struct {
	listener   net.Listener
	backend    Backend
	table      Table
	settings   *messages.Settings // None of those used here is live.
	log        *zap.Logger
	security   *security.Policy
	budget     *limits.Budget
	replies    *limits.Share
	turns      chan struct{} // Has an item for each request that is being served in turn.
	inflating  chan struct{} // Has an item while one has reserved memory.
	encoding   chan struct{} // Has an item while an event is being encoded.
	watchLists *limits.Share
	batches    sync.Pool
	counters   *counters
	roster     *clients.Roster

	closing    context.Context
	beginClose context.CancelFunc
	closed     context.Context // It ends once connections have had their time to finish.
	goroutines sync.WaitGroup
	admitted   atomic.Int64
	turnedAway chan arrival // The latest, oldest first.
}

// Serve serves table on listener, in the background, until [Server.Close] or
// until backend stops. After an error, the listener is closed.
func Serve(listener net.Listener, table Table, backend Backend, policy *security.Policy, log *zap.Logger) (*Server, error) {
	settings := backend.Settings()
	err := table.check()
	select {
	case <-backend.Done():
		err = messages.ErrStopped
	default:
	}
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	s := &Server{
		listener: listener, backend: backend, table: table, settings: settings, log: log, security: policy,
		budget: limits.NewBudget(settings.MaxBufferedBytes), counters: newCounters(table),
		replies: limits.NewShare(settings.MaxBufferedBytes / limits.RepliesPart), inflating: make(chan struct{}, 1),
		watchLists: limits.NewShare(settings.MaxBufferedBytes / limits.WatchListsPart), encoding: make(chan struct{}, 1),
		turns:      make(chan struct{}, max(2, runtime.GOMAXPROCS(0)/2)), // One can be decoded while an actor has the other.
		turnedAway: make(chan arrival, Spare(settings.MaxConnections)-1),
	}
	s.closing, s.beginClose = context.WithCancel(context.Background())
	closed, endClose := context.WithCancel(context.Background())
	s.closed = closed
	s.Go(s.budget.Run)
	s.roster = clients.NewRoster(s.closing)
	s.goroutines.Go(s.roster.Run)
	s.goroutines.Go(func() { s.accept(listener, addresses.Door{}) })
	s.goroutines.Go(func() {
		select {
		case <-backend.Done():
			s.beginClose()
		case <-s.closing.Done():
		}
		_ = listener.Close()
		time.AfterFunc(closeLimit, endClose)
	})
	return s, nil
}

// Go runs work beside the server. Its context ends when the server begins to
// close, and Close waits for it.
func (s *Server) Go(work func(context.Context)) { s.goroutines.Go(func() { work(s.closing) }) }

// Context returns a context that ends when the server begins to close.
func (s *Server) Context() context.Context { return s.closing }

// Addr returns the listener's address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Close stops accepting, answers the requests that have arrived, and closes the
// connections, all within half a second. It detaches their sessions.
func (s *Server) Close() {
	s.beginClose()
	s.goroutines.Wait()
}

func (s *Server) isClosing() bool { return s.closing.Err() != nil }

func (s *Server) accept(listener net.Listener, door addresses.Door) {
	const firstPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	for pause := firstPause; ; {
		socket, err := listener.Accept()
		if err == nil {
			pause = firstPause
			s.admit(socket, door)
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

func (s *Server) admit(socket net.Conn, door addresses.Door) {
	s.counters.accepted.Add(1)
	limits.LimitUnsent(socket)
	c := newConn(s, socket)
	c.caller.door = door
	if s.admitted.Load() >= int64(s.settings.MaxConnections) {
		s.turnAway(c)
		return
	}
	s.admitted.Add(1)
	s.goroutines.Go(func() {
		defer s.admitted.Add(-1)
		c.serve()
	})
}

type arrival struct {
	*conn
	at time.Time
}

// turnAway tells a client why. It makes room by closing an earlier one that has had
// its time to hear that. Meanwhile further clients wait in the kernel's backlog.
func (s *Server) turnAway(c *conn) {
	const timeToHear = 100 * time.Millisecond
	c.turnedAway = true
	s.refuse(refusedConnections, c.addr, s.tooManyConnections())
	s.goroutines.Go(c.serve)
	for latest := (arrival{c, time.Now()}); ; {
		select {
		case s.turnedAway <- latest:
			return
		default:
			oldest := <-s.turnedAway
			time.Sleep(timeToHear - time.Since(oldest.at))
			if !oldest.isHandedOver.Load() {
				oldest.cutOff()
			}
		}
	}
}
