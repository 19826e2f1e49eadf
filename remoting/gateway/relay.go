package gateway

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// maxInFlight bounds what peers can queue up in the name server's mailboxes.
const maxInFlight = 4096

// relay is the one actor that peers can reach. A remote actor that owns brokers
// or watches has a session, which ends when it stops or its process is lost.
type relay struct {
	ns        *actors.NameServer
	log       *zap.Logger
	readOnly  bool
	sessions  map[string]actors.Session // By PID.
	addresses map[string]bool           // Of the systems that we may be connected to.
	inFlight  atomic.Int64
	stopped   chan struct{}
}

// outgoing brings a reply here, to keep encoding off the name server's actors.
type outgoing struct {
	to    *actor.PID
	reply messages.Reply
}

func newRelay(ns *actors.NameServer, log *zap.Logger) *relay {
	return &relay{
		ns: ns, log: log, readOnly: ns.Settings().AccessFile != "",
		sessions: map[string]actors.Session{}, addresses: map[string]bool{}, stopped: make(chan struct{}),
	}
}

func (r *relay) Receive(ctx actor.Context) {
	if _, last := ctx.Message().(*actor.Stopped); last {
		defer close(r.stopped) // After any panic has been logged.
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("gateway panicked", zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
			r.send(ctx, ctx.Sender(), messages.ErrFailed.With("internal error; the name server's log has the cause"))
		}
	}()
	switch message := ctx.Message().(type) {
	case *actor.Started:
		system, self := ctx.ActorSystem(), ctx.Self()
		system.EventStream.Subscribe(func(event any) {
			if lost, ok := event.(*remote.EndpointTerminatedEvent); ok {
				system.Root.Send(self, lost)
			}
		})
	case *wrapperspb.BytesValue:
		if refusal := r.accept(ctx, message); refusal != nil {
			r.send(ctx, ctx.Sender(), refusal)
		}
	case *outgoing:
		r.send(ctx, message.to, message.reply)
	case *actor.Terminated:
		if session, ok := r.sessions[keyOf(message.GetWho())]; ok {
			session.Close()
			delete(r.sessions, keyOf(message.GetWho()))
		}
	case *remote.EndpointTerminatedEvent:
		delete(r.addresses, message.Address)
	case *actor.Stopped:
		for _, session := range r.sessions {
			session.Detach()
		}
	}
}

func (r *relay) accept(ctx actor.Context, value *wrapperspb.BytesValue) *messages.Error {
	message, refusal := decode(value)
	if refusal != nil {
		return refusal
	}
	request, _ := message.(messages.Request)
	declaration, declared := messages.DeclarationOf(request)
	_, isWatch := message.(*messages.Watch)
	_, isAck := message.(*messages.Ack)
	switch {
	case !declared:
		return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request", message))
	case r.readOnly && declaration.Role > messages.RoleRead:
		return messages.ErrDenied.With("with an accessFile, the gateway only reads")
	case isWatch && !isActor(ctx.Sender()):
		return messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request")
	case !isAck && r.inFlight.Load() >= maxInFlight:
		return messages.ErrBusy.With(fmt.Sprintf("the gateway has %d requests in flight", maxInFlight))
	}
	r.submit(ctx, request, !isWatch && !isAck)
	return nil
}

func (r *relay) submit(ctx actor.Context, request messages.Request, hasOneReply bool) {
	root, self, sender := ctx.ActorSystem().Root, ctx.Self(), ctx.Sender()
	respond := func(reply messages.Reply) { root.Send(self, &outgoing{sender, reply}) }

	session, known := r.sessions[keyOf(sender)]
	switch peer := (actors.Peer{Addr: keyOf(sender)}); {
	case known:
	case isActor(sender) && outlastsReply(request):
		peer.Notify = func(notice *messages.LowestIDChanged) { respond(notice) }
		session = r.ns.Connect(peer)
		r.sessions[keyOf(sender)], r.addresses[sender.GetAddress()] = session, true
		ctx.Watch(sender)
	default:
		session = r.ns.Connect(peer)
		defer session.Detach()
	}
	if !hasOneReply {
		session.Submit(request, respond)
		return
	}
	r.inFlight.Add(1)
	session.Submit(request, func(reply messages.Reply) {
		r.inFlight.Add(-1)
		respond(reply)
	})
}

func (r *relay) send(ctx actor.Context, to *actor.PID, reply messages.Reply) {
	if to == nil {
		return
	}
	value, err := Encode(reply)
	if err != nil {
		r.log.Error("the gateway cannot encode a reply", zap.Error(err))
		return
	}
	r.addresses[to.GetAddress()] = true
	ctx.Send(to, value)
}

func keyOf(pid *actor.PID) string { return pid.GetAddress() + "/" + pid.GetId() }

// isActor leaves out futures, which would take a Watch message for their reply.
func isActor(pid *actor.PID) bool {
	return pid != nil && !strings.HasPrefix(pid.GetId(), futurePrefix+"$")
}

func outlastsReply(request messages.Request) bool {
	switch request.(type) {
	case *messages.RegisterBroker, *messages.Watch:
		return true
	}
	return false
}
