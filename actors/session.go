package actors

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Peer describes the caller at the far end of a [Session], such as a broker or a client. It has
// nothing to do with the setting peers. Its functions are optional. They run inside the name
// server's actors, so they must not block.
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
	// LazyRoutes makes the events of a watch of topics arrive as [*routing.LazyEvent], which
	// yields one route at a time and so needs little memory. The HTTP event stream uses it.
	// EventLagged still arrives as a [*messages.Event].
	LazyRoutes bool
	// IsActor says that the peer may restart, and then ask again for what it is
	// watching. So a Watch replaces its earlier, equal one. A watch that it never
	// acknowledges is also logged.
	IsActor bool
	// OwnsNothing says that the peer's end cannot be seen, as with a future. Its brokers stay
	// until their timeouts, and it cannot watch.
	OwnsNothing bool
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

// Connect opens a [Session], which is how a transport passes on the requests of one connection.
// A host needs it only for Peer.LazyRoutes or Peer.Notify, or for a transport of its own. A session
// costs no actor until a broker registers through it.
func (ns *NameServer) Connect(peer Peer) Session {
	return ns.openSession(peer, ns.askForChannelActor)
}

// spawnFunc starts a session's ChannelActor. It returns nil once a stop has begun.
type spawnFunc func(actor.Actor) *actor.PID

func (ns *NameServer) openSession(peer Peer, spawn spawnFunc) *session {
	s := &session{ns: ns, spawn: spawn, peer: peer, Holds: ns.channels.NewHolds()}
	if !peer.OwnsNothing {
		s.id = routing.Channel(ns.lastSession.Add(1))
	}
	return s
}

// askForChannelActor waits for the Supervisor, which itself waits for nothing. That
// happens once in a session's life.
func (ns *NameServer) askForChannelActor(instance actor.Actor) *actor.PID {
	task := &openChannel{instance: instance}
	if ns.family.Supervisor().Do(context.Background(), task) != nil {
		return nil
	}
	return task.spawned
}

type session struct {
	*channel.Holds
	ns    *NameServer
	spawn spawnFunc
	id    routing.Channel // It is zero for a caller whose end we cannot see, and which so owns nothing.
	peer  Peer
	links map[messages.Owner]*link // It has one for each owner that has been sent a request.
}

// link is what a session keeps for one owner.
type link struct {
	replies kit.Replies
	// channelActor is nil until a broker registers. From then on all calls go through it,
	// so that they stay in order.
	channelActor *actor.PID
}

func (s *session) Submit(request messages.Request, respond func(messages.Reply)) {
	owner, declaration, refusal := s.ns.family.OwnerOf(request)
	if refusal != nil {
		respond(refusal)
		return
	}
	if ack, isAck := request.(*messages.Ack); isAck {
		s.ns.watches.Acknowledge(ack)
		return
	}
	l := s.linkTo(declaration.Owner)
	if declaration.Registers && s.id != 0 && l.channelActor == nil {
		l.channelActor = s.spawn(s.ns.channels.NewActor(s.Holds, s.peer.HangUp, s.peer.Notify))
	}
	c := &kit.Call{
		Request: request, Caller: s.peer.Addr, Channel: s.id, Via: l.channelActor,
		Respond: respond, Replies: &l.replies,
		AwaitsWrites: s.peer.AwaitsWrites, LazyRoutes: s.peer.LazyRoutes, FromActor: s.peer.IsActor,
	}
	if s.peer.AccessKey != nil {
		c.AccessKey = s.peer.AccessKey()
	}
	owner.Submit(c, declaration)
}

func (s *session) linkTo(owner messages.Owner) *link {
	if s.links == nil {
		s.links = map[messages.Owner]*link{}
	}
	if s.links[owner] == nil {
		s.links[owner] = &link{}
	}
	return s.links[owner]
}

func (s *session) Close()  { s.end(true) }
func (s *session) Detach() { s.end(false) }

func (s *session) end(evict bool) {
	if s.ns.family.Stopping() {
		return
	}
	for owner, l := range s.links {
		if owner == messages.OwnerWatches {
			s.ns.watches.EndSession(s.id)
		} else if l.channelActor != nil {
			s.ns.family.Send(l.channelActor, &channel.End{Owner: owner, Channel: s.id, Evict: evict})
		}
	}
	s.links = nil
}
