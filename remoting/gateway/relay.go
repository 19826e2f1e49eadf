package gateway

import (
	"fmt"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

// maxInFlight bounds what callers can queue up in the name server's mailboxes.
const maxInFlight = 4096

// relay is the one actor that other systems can reach.
type relay struct {
	ns        *actors.NameServer
	log       *zap.Logger
	readOnly  bool
	callers   map[string]*caller // By PID.
	addresses map[string]bool    // Of the systems that we may be connected to.
	inFlight  int
	encoder   *actor.PID
	stopped   chan struct{}
}

// caller is the session of one remote sender, which keeps its requests in order.
// It lasts while any is in flight or, if the sender is an actor that owns
// brokers or watches, until that stops or its process is lost.
type caller struct {
	actors.Session
	pid      *actor.PID
	inFlight int
	encoding int // Its messages that are with the encoder.
	isOwner  bool
}

func newRelay(ns *actors.NameServer, log *zap.Logger) *relay {
	return &relay{
		ns: ns, log: log, readOnly: ns.Settings().AccessFile != "",
		callers: map[string]*caller{}, addresses: map[string]bool{}, stopped: make(chan struct{}),
	}
}

func (r *relay) Receive(ctx actor.Context) {
	if _, last := ctx.Message().(*actor.Stopped); last {
		defer close(r.stopped) // After any panic has been logged.
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("gateway panicked", zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
			r.refuse(ctx, messages.ErrFailed.With("internal error; the name server's log has the cause"))
		}
	}()
	switch message := ctx.Message().(type) {
	case *actor.Started:
		r.encoder = ctx.Spawn(actor.PropsFromFunc(encodeLong))
		system, self := ctx.ActorSystem(), ctx.Self()
		system.EventStream.Subscribe(func(event any) {
			if lost, ok := event.(*remote.EndpointTerminatedEvent); ok {
				system.Root.Send(self, lost)
			}
		})
	case *wrapperspb.BytesValue:
		if refusal := r.accept(ctx, message); refusal != nil {
			r.refuse(ctx, refusal)
		}
	case *outgoing:
		r.passOn(ctx, message)
	case *actor.Terminated:
		if c, ok := r.callers[keyOf(message.GetWho())]; ok && c.isOwner {
			c.Close()
			delete(r.callers, keyOf(c.pid))
		}
	case *remote.EndpointTerminatedEvent:
		delete(r.addresses, message.Address)
	case *actor.Stopped:
		for _, c := range r.callers {
			c.Detach()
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
	case !isAck && r.inFlight >= maxInFlight:
		return messages.ErrBusy.With(fmt.Sprintf("the gateway has %d requests in flight", maxInFlight))
	}
	r.submit(ctx, request, declaration, !isWatch && !isAck)
	return nil
}

func (r *relay) submit(ctx actor.Context, request messages.Request, declaration messages.Declaration, hasOneReply bool) {
	c := r.callerOf(ctx)
	if !c.isOwner && isActor(c.pid) && outlastsReply(request) {
		c.isOwner, r.addresses[c.pid.GetAddress()] = true, true
		ctx.Watch(c.pid)
	}
	if hasOneReply {
		r.inFlight++
		c.inFlight++
	}
	c.Submit(request, replyTo(ctx, outgoing{to: c, isAnswer: hasOneReply, isLong: declaration.Long}))
	r.dropIfIdle(c)
}

func (r *relay) callerOf(ctx actor.Context) *caller {
	pid := ctx.Sender()
	if c, known := r.callers[keyOf(pid)]; known {
		return c
	}
	c, peer := &caller{pid: pid}, actors.Peer{Addr: keyOf(pid), AwaitsWrites: strings.HasPrefix(pid.GetId(), callPrefix)}
	if isActor(pid) {
		notify := replyTo(ctx, outgoing{to: c})
		peer.Notify = func(notice *messages.LowestIDChanged) { notify(notice) }
	}
	c.Session = r.ns.Connect(peer)
	r.callers[peer.Addr] = c
	return c
}

func (r *relay) dropIfIdle(c *caller) {
	if !c.isOwner && c.inFlight == 0 {
		c.Detach()
		delete(r.callers, keyOf(c.pid))
	}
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
