package kit

import (
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Ref is a member of a [Family] as others see it: an address and some counters.
type Ref struct {
	family   *Family
	name     string
	instance actor.Actor
	read     ReadFunc
	turns    chan struct{} // Has an item for each long list that is being built.
	passing  chan *Call

	pid     *actor.PID // It and the mailbox are set while the family starts.
	mailbox actor.Mailbox

	unanswered atomic.Int64 // Calls that a later read must not overtake.
	restarts   atomic.Uint64
	late       atomic.Int64
	probing    atomic.Bool
}

// Internal marks a message that the actors send to each other.
type Internal struct{}

// IgnoreDeadLetterLogging keeps the message out of protoactor's log.
func (Internal) IgnoreDeadLetterLogging() {}

// probe is answered before it reaches the actor.
type probe struct {
	Internal
	arrived func()
}

// Name returns the name that metrics and the log use.
func (r *Ref) Name() string { return r.name }

// PID returns the actor's address.
func (r *Ref) PID() *actor.PID { return r.pid }

// Send puts a message in the actor's mailbox.
func (r *Ref) Send(message any) { r.family.Send(r.pid, message) }

// Probe calls arrived once the actor has dealt with what is now in its mailbox.
func (r *Ref) Probe(arrived func()) { r.Send(&probe{arrived: arrived}) }

// MailboxDepth returns how many messages are waiting.
func (r *Ref) MailboxDepth() int { return max(r.mailbox.UserMessageCount(), 0) }

// Restarts counts the panics that the actor has recovered from.
func (r *Ref) Restarts() uint64 { return r.restarts.Load() }

// Late returns for how long, in all, the actor has been a second or more behind.
func (r *Ref) Late() time.Duration { return time.Duration(r.late.Load()) }

// SpawnAnother starts a further actor of r's kind, whose panics count as r's.
func (r *Ref) SpawnAnother(parent actor.SpawnerContext, instance actor.Actor) *actor.PID {
	return parent.SpawnPrefix(propsOf(instance, func(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		defer r.catchPanic(ctx, envelope)
		next(ctx, envelope)
	}), r.name)
}

func (r *Ref) props() *actor.Props {
	r.mailbox = actor.Unbounded()()
	return propsOf(r.instance, r.letPass).Configure(
		actor.WithDispatcher(newParkedDispatcher(r.family)), actor.WithMailbox(func() actor.Mailbox { return r.mailbox }))
}

// receive is the way of each message to a member other than the head.
func (r *Ref) receive(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	defer r.catchPanic(ctx, envelope)
	r.answerInPlace(next, ctx, envelope)
}

func propsOf(instance actor.Actor, receive func(actor.ReceiverFunc, actor.ReceiverContext, *actor.MessageEnvelope)) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return instance }, actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) { receive(next, ctx, envelope) }
	}))
}

// After sends an actor a message of its own later, unless it has stopped by
// then. It stands in for protoactor's scheduler, which has data races.
func After(ctx actor.ReceiverContext, delay time.Duration, message any) *time.Timer {
	system, self := ctx.ActorSystem(), ctx.Self()
	return time.AfterFunc(delay, func() {
		if _, alive := system.ProcessRegistry.GetLocal(self.GetId()); alive {
			system.Root.Send(self, message)
		}
	})
}
