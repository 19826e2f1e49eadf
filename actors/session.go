package actors

import (
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Peer describes the far end of a [Session]. Its functions are optional. They
// run inside the name server's actors, so they must not block.
type Peer struct {
	// Addr names the peer in the log.
	Addr string
	// HangUp is called when the peer's last broker has timed out.
	HangUp func()
	// Notify takes the notices for the peer's brokers. Without it, they go to
	// the function given to [NameServer.OnNotice].
	Notify func(*messages.LowestIDChanged)
}

// Session is one peer's link to the name server, for transports such as
// package remoting. It owns the brokers registered and the watches started
// through it. Use it from one goroutine, and end it with Close or Detach.
type Session interface {
	// Submit sends a request and returns at once. Unless the server stops
	// first, respond is called with the reply, or with each event of a Watch.
	// It must not block. Requests to one owner take effect in order.
	Submit(request messages.Request, respond func(messages.Reply))
	// Hold says that the transport has stopped reading from the peer while it
	// waits for the server, so the peer's brokers must not be taken for silent.
	Hold()
	// Release ends a Hold.
	Release()
	// Close ends the session and removes its brokers.
	Close()
	// Detach ends the session and leaves its brokers until their timeouts.
	Detach()
}

// Connect opens a session. It costs no actor until a broker uses it.
func (ns *NameServer) Connect(peer Peer) Session { return ns.core.newSession(peer) }

// OnNotice sets the function that delivers notices to brokers that no
// [Peer.Notify] covers. It must not block. Package remoting sets one that dials
// the broker.
func (ns *NameServer) OnNotice(deliver func(*messages.LowestIDChanged)) {
	ns.core.onNotice.Store(&deliver)
}

const (
	// A shorter hold is the ordinary cost of a request, and excuses nothing
	// once it is over.
	longHold = 20 * time.Millisecond
	// maxGrace bounds the time allowed for reading heartbeats that queued up in
	// a socket through no fault of the broker.
	maxGrace = 3 * time.Second
)

type session struct {
	core *core
	id   routing.Channel
	peer Peer
	used bool // Whether the Supervisor has heard of it.

	heldSince    time.Duration // Uptime; valid while held.
	held         atomic.Bool
	excusedUntil atomic.Int64 // Uptime.
}

func (c *core) newSession(peer Peer) *session {
	return &session{core: c, id: routing.Channel(c.lastSession.Add(1)), peer: peer}
}

func (s *session) Submit(request messages.Request, respond func(messages.Reply)) {
	switch {
	case s.core.stopping.Load():
		respond(stoppedReply())
	case kindOf(request) == unknown:
		respond(notARequest(request))
	default:
		s.used = true
		var message any = &call{request: request, session: s, caller: s.peer.Addr, respond: respond}
		if ack, ok := request.(*messages.Ack); ok {
			message = ack
		}
		s.core.send(s.core.supervisor, message)
	}
}

func (s *session) Hold() {
	if !s.held.Swap(true) {
		s.heldSince = s.core.uptime()
	}
}

func (s *session) Release() {
	if !s.held.Load() {
		return
	}
	now := s.core.uptime()
	if length := now - s.heldSince; length >= longHold {
		s.excusedUntil.Store(max(s.excusedUntil.Load(), int64(now+min(length, maxGrace))))
	}
	s.held.Store(false)
}

// excused reports whether the peer's silence may be our doing.
func (s *session) excused() bool {
	return s != nil && (s.held.Load() || int64(s.core.uptime()) < s.excusedUntil.Load())
}

func (s *session) Close()  { s.end(true) }
func (s *session) Detach() { s.end(false) }

func (s *session) end(evict bool) {
	if s.used && !s.core.stopping.Load() {
		s.core.send(s.core.supervisor, &sessionEnded{channel: s.id, evict: evict})
	}
	s.used = false
}
