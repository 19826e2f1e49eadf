package actors

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/watch"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Peer describes the far end of a [Session]. Its functions are optional. They
// run inside the name server's actors, so they must not block.
type Peer struct {
	// Addr names the peer in the log.
	Addr string
	// AccessKey returns the key that signed the request which is being submitted, for
	// the log and the audit trail. Unlike the others, it runs inside Submit.
	AccessKey func() string
	// HangUp is called when the peer's last broker has timed out.
	HangUp func()
	// Notify takes the notices for the peer's brokers. Without it, a server that has a
	// port dials the broker.
	Notify func(*messages.LowestIDChanged)
	// AwaitsWrites promises that the peer never sends a read before its own
	// writes have been answered. Its reads then wait for no write, however slow,
	// and its writes hold up no read.
	AwaitsWrites bool
	// LazyRoutes has the events of a watch of topics arrive as
	// [*routing.LazyEvent], so that the peer can write them out route by route.
	// EventLagged still arrives as a [*messages.Event].
	LazyRoutes bool
	// IsActor says that the peer may restart, and then ask again for what it is
	// watching. So a Watch replaces its earlier, equal one. A watch that it never
	// acknowledges is also logged.
	IsActor bool
}

// Session is one peer's link to the name server, for transports such as
// package remoting. It owns the brokers registered and the watches started
// through it. Use it from one goroutine, and end it with Close or Detach.
type Session interface {
	// Submit does not wait for its request's reply. It calls respond with the
	// reply, or with each event of a Watch and, if the server stops, a last
	// ErrStopped. respond must not block. Requests to one owner take effect, and
	// are answered, in order; the controller keeps that order only within a group.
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

// Connect opens a session. It costs no actor until a broker registers through it.
func (ns *NameServer) Connect(peer Peer) Session {
	return ns.sessions.open(peer, ns.sessions.spawnChannel)
}

// sessions is what all of a name server's sessions send to.
type sessions struct {
	family   *kit.Family
	channels *channel.Channels
	watches  *watch.Watches
	lastID   atomic.Uint64
}

// spawnFunc starts a session's ChannelActor. It returns nil once a stop has begun.
type spawnFunc func(actor.Actor) *actor.PID

func (all *sessions) open(peer Peer, spawn spawnFunc) *session {
	id := routing.Channel(all.lastID.Add(1))
	return &session{all: all, spawn: spawn, id: id, peer: peer, Holds: all.channels.NewHolds()}
}

// spawnChannel waits for the Supervisor, which itself waits for nothing. That
// happens once in a session's life.
func (all *sessions) spawnChannel(instance actor.Actor) *actor.PID {
	spawned := make(chan *actor.PID, 1)
	all.family.Supervisor().Send(&openChannel{instance: instance, spawned: spawned})
	select {
	case pid := <-spawned:
		return pid
	case <-all.family.Context().Done():
		return nil
	}
}

type session struct {
	*channel.Holds
	all   *sessions
	spawn spawnFunc
	id    routing.Channel // It is zero for a caller whose end we cannot see, and which so owns nothing.
	peer  Peer

	channelActors map[messages.Owner]*actor.PID // It has one for each owner that has given it a lease.
	hasWatched    bool
	replies       map[messages.Owner]*kit.Replies
}

func (s *session) Submit(request messages.Request, respond func(messages.Reply)) {
	ref, declaration, refusal := s.all.family.OwnerOf(request)
	if refusal != nil {
		respond(refusal)
		return
	}
	if ack, isAck := request.(*messages.Ack); isAck {
		s.all.watches.Acknowledge(ack)
		return
	}
	switch request.(type) {
	case *messages.RegisterBroker, *messages.ControllerHeartbeat:
		s.needChannelActor(declaration.Owner)
	}
	c := &kit.Call{
		Request: request, Caller: s.peer.Addr, Channel: s.id,
		Respond: respond, Replies: s.repliesFrom(declaration.Owner),
		AwaitsWrites: s.peer.AwaitsWrites, LazyRoutes: s.peer.LazyRoutes, FromActor: s.peer.IsActor,
		// Once there is a ChannelActor, all calls go through it, so that they stay in order.
		Via: s.channelActors[declaration.Owner],
	}
	if s.peer.AccessKey != nil {
		c.AccessKey = s.peer.AccessKey()
	}
	s.hasWatched = s.hasWatched || declaration.Owner == messages.OwnerWatches
	ref.Submit(c, declaration)
}

func (s *session) needChannelActor(name messages.Owner) {
	if s.id == 0 || s.channelActors[name] != nil || s.all.family.Stopping() {
		return
	}
	if s.channelActors == nil {
		s.channelActors = map[messages.Owner]*actor.PID{}
	}
	if pid := s.spawn(s.all.channels.NewActor(s.Holds, s.peer.HangUp, s.peer.Notify)); pid != nil {
		s.channelActors[name] = pid
	}
}

func (s *session) repliesFrom(name messages.Owner) *kit.Replies {
	if s.replies == nil {
		s.replies = map[messages.Owner]*kit.Replies{}
	}
	if s.replies[name] == nil {
		s.replies[name] = &kit.Replies{}
	}
	return s.replies[name]
}

func (s *session) Close()  { s.end(true) }
func (s *session) Detach() { s.end(false) }

func (s *session) end(evict bool) {
	if s.all.family.Stopping() {
		return
	}
	if s.hasWatched {
		s.all.watches.EndSession(s.id)
	}
	for name, pid := range s.channelActors {
		s.all.family.Send(pid, &channel.End{Owner: name, Channel: s.id, Evict: evict})
	}
	s.channelActors, s.hasWatched = nil, false
}
