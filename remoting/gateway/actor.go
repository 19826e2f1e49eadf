package gateway

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

// These bound what callers can queue up in the name server's mailboxes. A connection with so
// many requests in flight is not read until it has fewer. Beyond the total, requests are refused.
const (
	maxInFlightOfConnection = 1024
	maxInFlight             = 16 * maxInFlightOfConnection
)

// shared is the part of a gateway that any goroutine may use.
type shared struct {
	settings          *messages.Settings
	log               *zap.Logger
	policy            *policy.Policy
	requests, replies *limits.Share
	closing           context.Context
	beginClose        context.CancelFunc
	writers           sync.WaitGroup

	root *actor.RootContext
	self *actor.PID // It is set before the gateway's actor gets its first request.
}

// tell sends a message to the gateway's actor, unless that is stopping.
func (s *shared) tell(message any) {
	if s.closing.Err() == nil {
		s.root.Send(s.self, message)
	}
}

// gatewayActor is the one actor that other systems can reach. It submits the requests of all
// callers, so that an actor's writes stay in order even if it sends each with another future.
// It never waits, and leaves long replies to the encoder.
type gatewayActor struct {
	*shared
	ns       *actors.NameServer
	isHosted bool // It runs on a host's remote, whose connections it cannot see.
	newLink  func(address string, lose func(error)) link
	stopped  chan struct{}

	ctx      actor.Context
	encoder  *actor.PID
	callers  map[string]*caller        // The key is from keyOf.
	systems  map[string]*callingSystem // The key is the system's address.
	reads    map[readKind]*readQueue
	inFlight int
}

// caller is the session of one sender. It lasts while any of its requests is in flight or, if
// the sender is an actor that owns brokers or watches, until that stops or its process is lost.
type caller struct {
	actors.Session
	pid        *actor.PID
	waiting    []*call // These have not been submitted yet. The oldest comes first.
	inFlight   int
	encoding   int // It counts the replies that are with the encoder.
	isOwner    bool
	hasStopped bool
}

func newGatewayActor(ns *actors.NameServer, log *zap.Logger) (*gatewayActor, error) {
	rules, err := policy.Open(ns, policy.AccessOnly, log)
	if err != nil {
		return nil, err
	}
	s := &shared{settings: ns.Settings(), policy: rules}
	s.requests, s.replies = limits.ForGateway(s.settings)
	s.closing, s.beginClose = context.WithCancel(context.Background())
	s.log = cmp.Or(log, ns.Backend().Family.Log).WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Minute, 1, 0) // Callers must not flood the log.
	}))
	return &gatewayActor{
		shared: s, ns: ns, stopped: make(chan struct{}),
		callers: map[string]*caller{}, systems: map[string]*callingSystem{}, reads: map[readKind]*readQueue{},
	}, nil
}

// spawn starts the gateway's actor. A restart keeps the same one, and so loses nothing.
func (a *gatewayActor) spawn(
	system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext,
) (*actor.PID, error) {
	a.root, a.self = system.Root, system.NewLocalPID(id)
	return actor.DefaultSpawner(system, id, props.Clone(actor.WithProducer(func() actor.Actor { return a })), parent)
}

func (a *gatewayActor) Receive(ctx actor.Context) {
	defer a.recoverFromPanic(nil)
	switch message := ctx.Message().(type) {
	case *actor.Started:
		a.ctx = ctx
		if a.encoder == nil { // It is no child, so that it outlives a restart by the host.
			a.encoder = a.root.Spawn(actor.PropsFromFunc(a.runEncoder))
		}
	case *call:
		a.receiveCall(message)
	case *wrapperspb.BytesValue:
		// A host's remote does not tell where a message comes from, so the sender's own word is
		// all that we have. A caller that lies about it does not get the reply.
		c := &call{sender: ctx.Sender(), peer: ctx.Sender().GetAddress(), value: message}
		// ctx.Self has no network address if the host started its remote after it spawned the gateway.
		c.self = ctx.ActorSystem().NewLocalPID(ctx.Self().GetId())
		if header := ctx.MessageHeader(); header != nil {
			c.header = header.ToMap()
		}
		a.receiveCall(a.hold(c))
	case *outgoing:
		a.passOn(message)
	case *encoded:
		message.call.caller.encoding--
		a.sendAndFinish(message)
	case *watchRefused:
		if !message.caller.hasStopped {
			message.caller.Submit(&messages.Unwatch{Watch: message.watch}, ignoreReply)
		}
	case *actor.Terminated:
		a.callerStopped(message.GetWho())
	case *actor.DeadLetterResponse: // The protoactor of 2026 drops a Watch of an actor that has stopped already.
		a.callerStopped(message.GetTarget())
	case *systemLost:
		a.forgetSystem(message)
	case *actor.Stopped:
		a.stop()
	}
}

func (a *gatewayActor) stop() {
	defer close(a.stopped)
	a.beginClose()
	a.ctx.Stop(a.encoder)
	for _, c := range a.callers {
		c.Detach()
		if c.isOwner && a.isHosted {
			a.ctx.Unwatch(c.pid)
		}
	}
	for _, s := range a.systems {
		a.ctx.Poison(s.writer)
	}
}

// recoverFromPanic must be deferred. It answers the call that has panicked, if there is one.
func (a *gatewayActor) recoverFromPanic(c *call) {
	if cause := recover(); cause != nil {
		a.logPanic(cause)
		if c != nil {
			a.answer(c, kit.PanicReply())
		}
	}
}

func (s *shared) logPanic(cause any) {
	s.log.Error("gateway panicked", zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
}

func (a *gatewayActor) receiveCall(c *call) {
	defer a.recoverFromPanic(c)
	if reply := a.accept(c); reply != nil {
		a.answer(c, reply)
	}
}

// accept passes a request on to the name server, or else returns the reply to it.
func (a *gatewayActor) accept(c *call) messages.Reply {
	if refusal := c.decode(); refusal != nil {
		return refusal
	}
	if !a.isHosted && c.self.GetId() != actorName {
		return messages.ErrUnsupported.With("this port has no actor but the one that gateway.PID returns")
	}
	if refusal := a.authorize(c); refusal != nil {
		a.auditRefusal(c)
		return refusal
	}
	_, isWatch := c.request.(*messages.Watch)
	_, isAck := c.request.(*messages.Ack)
	switch {
	case isWatch && !isActor(c.sender):
		return messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request")
	case isAck:
		return a.acknowledge(c)
	case a.inFlight >= maxInFlight:
		return messages.ErrBusy.With(fmt.Sprintf("the gateway has %d requests in flight", maxInFlight))
	}
	c.caller = a.callerOf(c)
	if isWatch || c.declaration.Registers {
		a.makeOwner(c)
	}
	a.enqueue(c, isWatch)
	return nil
}

// acknowledge never queues an Ack, which must not wait for the room that it would make. Only
// a keep-alive has a reply. That tells a subscriber whether it still has its session, since
// it cannot see for itself that our connection to it has been lost.
func (a *gatewayActor) acknowledge(c *call) messages.Reply {
	from := a.callerOf(c)
	defer a.dropIfIdle(from)
	switch {
	case c.header[keepAliveHeader] == "":
		from.Submit(c.request, ignoreReply)
		a.release(c)
		return nil
	case from.isOwner:
		return &messages.Done{}
	}
	return messages.ErrBusy.With("the gateway lost its connection to the subscriber, and ended the watch")
}

func ignoreReply(messages.Reply) {}

func (a *gatewayActor) callerOf(c *call) *caller {
	key := keyOf(c.sender)
	if a.callers[key] == nil {
		from := &caller{pid: c.sender}
		notify := a.replyTo(&call{sender: c.sender, self: c.self, wire: c.wire, caller: from, isAnswered: true})
		peer := actors.Peer{
			Addr: key, LazyRoutes: true,
			IsActor: isActor(c.sender), OwnsNothing: !isActor(c.sender),
			AwaitsWrites: strings.HasPrefix(c.sender.GetId(), callPrefix),
		}
		if peer.IsActor {
			peer.Notify = func(notice *messages.LowestIDChanged) { notify(notice) }
		}
		from.Session = a.ns.Connect(peer)
		a.callers[key] = from
	}
	return a.callers[key]
}

// makeOwner keeps a caller's session until its actor stops, if we can learn of that.
func (a *gatewayActor) makeOwner(c *call) {
	if c.caller.isOwner || !isActor(c.sender) {
		return
	}
	if writer := a.writerFor(c); writer != nil {
		c.caller.isOwner = true
		a.ctx.Send(writer, &watchSender{call: c})
	}
}

func (a *gatewayActor) callerStopped(pid *actor.PID) {
	if c, ok := a.callers[keyOf(pid)]; ok && c.isOwner {
		delete(a.callers, keyOf(pid))
		c.hasStopped = true
		if len(c.waiting) == 0 { // Otherwise it is closed after the last of them.
			c.Close()
		}
	}
}

func (a *gatewayActor) dropIfIdle(c *caller) {
	if !c.isOwner && c.inFlight == 0 {
		c.Detach()
		delete(a.callers, keyOf(c.pid))
	}
}

func keyOf(pid *actor.PID) string { return pid.GetAddress() + "/" + pid.GetId() }

// isActor reports false for a future, which would take protoactor's Watch for its reply.
func isActor(pid *actor.PID) bool { return pid != nil && !strings.HasPrefix(pid.GetId(), futurePrefix) }
