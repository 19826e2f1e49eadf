package actors

import (
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// sender is one of the host's actors that has sent a request to the Supervisor.
// Like a connection it has a session, which ends when it stops.
type sender struct {
	pid     *actor.PID
	session *session
}

func keyOf(pid *actor.PID) string { return pid.GetAddress() + "/" + pid.GetId() }

// isFuture picks out senders that cannot be watched: a future would take the
// Watch message for its reply.
func isFuture(pid *actor.PID) bool { return strings.HasPrefix(pid.GetId(), "future$") }

func (s *supervisor) submit(ctx actor.Context, request messages.Request) {
	if ack, ok := request.(*messages.Ack); ok && ack != nil { // It needs no session, and has no reply.
		s.ns.watches.Acknowledge(ack)
		return
	}
	s.sessionOf(ctx, ctx.Sender()).Submit(request, s.ns.family.ReplyTo(ctx.Sender(), ctx.MessageHeader()))
}

func (s *supervisor) sessionOf(ctx actor.Context, pid *actor.PID) *session {
	if pid == nil {
		return s.ns.openSession(Peer{Addr: inProcess, OwnsNothing: true}, nil)
	}
	peer := Peer{Addr: keyOf(pid)}
	if known, ok := s.senders[peer.Addr]; ok {
		return known.session
	}
	if isFuture(pid) || s.ns.family.Stopping() {
		peer.OwnsNothing = true
		return s.ns.openSession(peer, nil)
	}
	send := s.ns.family.ReplyTo(pid, nil)
	peer.IsActor, peer.Notify = true, func(notice *messages.LowestIDChanged) { send(notice) }
	opened := s.ns.openSession(peer, func(instance actor.Actor) *actor.PID { return s.spawnChannel(ctx, instance) })
	s.senders[peer.Addr] = sender{pid, opened}
	ctx.Watch(pid)
	return opened
}

func (s *supervisor) senderStopped(pid *actor.PID) {
	if known, ok := s.senders[keyOf(pid)]; ok {
		known.session.Close()
		delete(s.senders, keyOf(pid))
	}
}
