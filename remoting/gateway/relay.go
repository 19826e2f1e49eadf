package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

// These bound what callers can queue up in the name server's mailboxes. A system
// with so many requests in flight is not read on; beyond the total, all are refused.
const (
	maxInFlightOfSystem = 1024
	maxInFlight         = 16 * maxInFlightOfSystem
)

// relay is the one actor that other systems can reach.
type relay struct {
	ns                *actors.NameServer
	settings          *messages.Settings
	log               *zap.Logger
	policy            *policy.Policy
	requests, replies *limits.Share
	closing           context.Context
	beginClose        context.CancelFunc
	stopped           chan struct{}

	callers  map[string]*caller // By PID.
	links    map[string]*link   // By address: the systems that we may be connected to. Nil on a host's remote.
	lanes    map[laneKey]*lane
	backlogs map[string]*backlog // By address.
	inFlight int
	encoder  *actor.PID
}

// caller is the session of one remote sender, which keeps its requests in order.
// It lasts while any is in flight or, if the sender is an actor that owns
// brokers or watches, until that stops or its process is lost.
type caller struct {
	actors.Session
	pid        *actor.PID
	calls      []*call // That have not been submitted yet.
	inFlight   int
	encoding   int // Its messages that are with the encoder.
	isOwner    bool
	hasStopped bool
}

// catchUp has done closed once the relay has dealt with what was sent before it,
// and can take more from the system at that address.
type catchUp struct {
	address string
	done    chan struct{}
}

// backlog is one system's requests in flight, and its streams that wait for fewer.
type backlog struct {
	inFlight int
	waiting  []*catchUp
}

func newRelay(ns *actors.NameServer, log *zap.Logger) (*relay, error) {
	rules, err := policy.Open(ns, policy.AccessOnly, log)
	if err != nil {
		return nil, err
	}
	r := &relay{
		ns: ns, settings: ns.Settings(), policy: rules, stopped: make(chan struct{}),
		callers: map[string]*caller{}, lanes: map[laneKey]*lane{}, backlogs: map[string]*backlog{},
	}
	r.requests, r.replies = limits.ForGateway(r.settings)
	log = cmp.Or(log, ns.Backend().Family.Log)
	r.log = log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0) // Callers must not flood the log.
	}))
	r.closing, r.beginClose = context.WithCancel(context.Background())
	return r, nil
}

func (r *relay) Receive(ctx actor.Context) {
	if _, last := ctx.Message().(*actor.Stopped); last {
		defer close(r.stopped) // After any panic has been logged.
	}
	defer func() {
		if cause := recover(); cause != nil {
			r.log.Error("gateway panicked", zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
			r.answer(ctx, kit.PanicReply())
		}
	}()
	switch message := ctx.Message().(type) {
	case *actor.Started:
		if r.encoder == nil { // It is no child, so that it outlives a restart by the host.
			r.encoder = ctx.ActorSystem().Root.Spawn(actor.PropsFromFunc(r.encodeInTurn))
		}
	case *wrapperspb.BytesValue:
		if reply := r.accept(ctx, message); reply != nil {
			r.answer(ctx, reply)
		}
	case *outgoing:
		r.passOn(ctx, message)
	case *actor.Terminated:
		r.callerStopped(message.GetWho())
	case *catchUp:
		if b := r.backlogs[message.address]; b != nil && b.inFlight >= maxInFlightOfSystem {
			b.waiting = append(b.waiting, message)
		} else {
			close(message.done)
		}
	case *dialled:
		r.noteDialled(ctx, message)
	case *taken:
		r.links[message.address].noteTaken()
	case *remote.EndpointTerminatedEvent:
		if l := r.links[message.Address]; l != nil {
			l.close()
			delete(r.links, message.Address)
		}
	case *actor.Stopped:
		r.beginClose()
		ctx.Stop(r.encoder)
		for _, c := range r.callers {
			if c.Detach(); c.isOwner && r.links == nil {
				ctx.Unwatch(c.pid)
			}
		}
		for _, l := range r.links {
			l.close()
		}
	}
}

// accept returns the reply to a request that does not go to the name server.
func (r *relay) accept(ctx actor.Context, value *wrapperspb.BytesValue) messages.Reply {
	back, refusal := wayBackOf(ctx)
	if refusal != nil {
		return refusal
	}
	message, refusal := decode(value)
	if refusal != nil {
		return refusal
	}
	request, _ := message.(messages.Request)
	declaration, declared := messages.DeclarationOf(request)
	_, isWatch := message.(*messages.Watch)
	_, isAck := message.(*messages.Ack)
	if !declared {
		return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request", message))
	}
	back.peer = r.addressOf(ctx)
	refusal = r.authorize(back.peer, declaration)
	switch {
	case refusal != nil:
		return refusal
	case isWatch && !isActor(ctx.Sender()):
		return messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request")
	case isAck && back.header[keepAliveHeader] != "":
		return r.confirm(ctx.Sender())
	case !isAck && r.inFlight >= maxInFlight:
		return messages.ErrBusy.With(fmt.Sprintf("the gateway has %d requests in flight", maxInFlight))
	}
	c := r.callerOf(ctx, back)
	if isAck { // It has no reply, and must not wait for room that it would make.
		c.Submit(request, func(messages.Reply) {})
		r.dropIfIdle(c)
		return nil
	}
	r.enqueue(ctx, &call{c, back, request, len(value.GetValue()) + back.size, r.laneOf(request, declaration)})
	return nil
}

// confirm tells a quiet subscriber whether it still has its session. It cannot see
// for itself that our connection to it has been lost.
func (r *relay) confirm(subscriber *actor.PID) messages.Reply {
	if c := r.callers[keyOf(subscriber)]; c != nil && c.isOwner {
		return &messages.Done{}
	}
	return messages.ErrBusy.With("the gateway lost its connection to the subscriber, and ended the watch")
}

func (r *relay) enqueue(ctx actor.Context, accepted *call) {
	c := accepted.from
	if !c.isOwner && isActor(c.pid) && outlastsReply(accepted.request) && (r.links == nil || r.linkTo(ctx, c.pid.GetAddress()) != nil) {
		c.isOwner = true
		// This is ctx.Watch, but with an address that the caller can reach.
		process, _ := ctx.ActorSystem().ProcessRegistry.Get(c.pid)
		process.SendSystemMessage(c.pid, &actor.Watch{Watcher: accepted.back.from})
	}
	r.requests.Add(accepted.size)
	r.countInFlight(c, 1)
	if c.calls = append(c.calls, accepted); len(c.calls) == 1 {
		r.advance(ctx, c)
	}
}

func (r *relay) countInFlight(c *caller, n int) {
	address := c.pid.GetAddress()
	b := cmp.Or(r.backlogs[address], &backlog{})
	r.inFlight, c.inFlight, b.inFlight = r.inFlight+n, c.inFlight+n, b.inFlight+n
	if b.inFlight < maxInFlightOfSystem {
		for _, w := range b.waiting {
			close(w.done)
		}
		b.waiting = nil
	}
	if r.backlogs[address] = b; b.inFlight == 0 {
		delete(r.backlogs, address)
	}
}

func (r *relay) callerOf(ctx actor.Context, back wayBack) *caller {
	pid := ctx.Sender()
	if c, known := r.callers[keyOf(pid)]; known {
		return c
	}
	c, peer := &caller{pid: pid}, actors.Peer{Addr: keyOf(pid), AwaitsWrites: strings.HasPrefix(pid.GetId(), callPrefix), LazyRoutes: true}
	if peer.IsActor = isActor(pid); peer.IsActor {
		notify := replyTo(ctx, c, wayBack{to: pid, from: back.from}, nil)
		peer.Notify = func(notice *messages.LowestIDChanged) { notify(notice) }
	}
	c.Session = r.ns.Connect(peer)
	r.callers[peer.Addr] = c
	return c
}

func (r *relay) callerStopped(pid *actor.PID) {
	if c, ok := r.callers[keyOf(pid)]; ok && c.isOwner {
		delete(r.callers, keyOf(pid))
		if c.hasStopped = true; len(c.calls) == 0 { // Otherwise it is closed after the last of them.
			c.Close()
		}
	}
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
