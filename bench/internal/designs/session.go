package designs

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// sessions is what all the connections to a store share.
type sessions struct {
	store       Store
	lastChannel atomic.Uint64

	// slowWrites is a second mutex in front of the store, for every write but a heartbeat. The
	// removals of a lost rack wait here, and not at the store's lock or in its mailbox, so a
	// heartbeat passes them. namesrv's actor gets the same by taking heartbeats first.
	slowWrites sync.Mutex
}

func (all *sessions) open() *session {
	return &session{sessions: all, channel: routing.Channel(all.lastChannel.Add(1))}
}

// session's writes are done when Submit returns.
type session struct {
	*sessions
	channel    routing.Channel
	hasWritten bool
}

func (s *session) Submit(request messages.Request, respond func(messages.Reply)) {
	s.hasWritten = true
	respond(s.apply(request))
}

func (s *session) apply(request messages.Request) messages.Reply {
	if _, isHeartbeat := request.(*messages.Heartbeat); !isHeartbeat {
		s.slowWrites.Lock()
		defer s.slowWrites.Unlock()
	}
	return s.store.Apply(request, s.channel)
}

func (s *session) Close() {
	if !s.hasWritten {
		return
	}
	s.slowWrites.Lock()
	defer s.slowWrites.Unlock()
	s.store.Disconnect(s.channel)
	runtime.Gosched() // As in namesrv, a heartbeat needs a processor to get here before the next removal.
}

func (*session) Hold()    {}
func (*session) Release() {}
func (*session) Detach()  {}
