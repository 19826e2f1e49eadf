package kit

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"
)

// Ref is a member of a [Family] as others see it: an address and some counters.
type Ref struct {
	family   *Family
	name     string
	instance actor.Actor
	handle   any // It is what [Shared] returns.
	read     ReadFunc

	// longReads is a semaphore of processors. It keeps the long lists of this owner to half
	// of them, since more would leave the actors waiting for one.
	longReads  *semaphore.Weighted
	heartbeats chan *Call // These go ahead of the mailbox.

	// These two are set when the member is spawned.
	pid     *actor.PID
	mailbox actor.Mailbox

	life    context.Context // It ends when the actor has stopped.
	endLife context.CancelFunc

	unanswered atomic.Int64 // It counts the calls that a later read must not overtake.
	restarts   atomic.Uint64
	late       atomic.Int64
	isProbed   atomic.Bool
	isLate     atomic.Bool
}

func (f *Family) newRef(name string) *Ref {
	life, endLife := context.WithCancel(f.actors)
	return &Ref{
		family: f, name: name, life: life, endLife: endLife,
		longReads:  semaphore.NewWeighted(int64(max(1, runtime.GOMAXPROCS(0)/2))),
		heartbeats: make(chan *Call, maxPriorityCalls),
	}
}

// Internal marks a message that the actors send to each other.
type Internal struct{}

// IgnoreDeadLetterLogging keeps the message out of protoactor's log.
func (Internal) IgnoreDeadLetterLogging() {}

// Name returns the name that metrics and the log use.
func (r *Ref) Name() string { return r.name }

// PID returns the actor's address.
func (r *Ref) PID() *actor.PID { return r.pid }

// Send puts a message in the actor's mailbox.
func (r *Ref) Send(message any) { r.family.Send(r.pid, message) }

// Offer is Send for a sender that may outlive the actor. Once the actors are about to stop
// it drops the message, which would otherwise be a dead letter in the host's system,
// and reports false.
func (r *Ref) Offer(message any) bool {
	if r.family.hasFinishedCalls() {
		return false
	}
	r.Send(message)
	return true
}

// MailboxDepth returns how many messages are waiting.
func (r *Ref) MailboxDepth() int { return max(r.mailbox.UserMessageCount(), 0) }

// Restarts counts the panics that the actor has recovered from.
func (r *Ref) Restarts() uint64 { return r.restarts.Load() }

// Late returns for how long, in all, the actor has been a second or more behind.
func (r *Ref) Late() time.Duration { return time.Duration(r.late.Load()) }

// IsLate reports whether a message has now been waiting for the actor for over a second.
func (r *Ref) IsLate() bool { return r.isLate.Load() && r.isProbed.Load() }

// SpawnAnother starts a further actor of r's kind, whose panics count as r's.
func (r *Ref) SpawnAnother(parent actor.SpawnerContext, instance actor.Actor) *actor.PID {
	return parent.SpawnPrefix(propsOf(instance, r.receive), r.name)
}

func (r *Ref) spawn(supervisor actor.Context) {
	hasAddress := make(chan struct{})
	defer close(hasAddress)
	r.mailbox = actor.Unbounded()()
	props := propsOf(r.instance, r.receiveHeartbeatsFirst).Configure(
		actor.WithDispatcher(newParkedDispatcher(r.family, hasAddress)),
		actor.WithMailbox(func() actor.Mailbox { return r.mailbox }),
	)
	r.pid = supervisor.SpawnPrefix(props, r.name)
}

// interceptor is given each message before an actor is, and may pass it on to next.
type interceptor func(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope)

func propsOf(instance actor.Actor, intercept interceptor) *actor.Props {
	middleware := func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) { intercept(next, ctx, envelope) }
	}
	return actor.PropsFromProducer(func() actor.Actor { return instance }, actor.WithReceiverMiddleware(middleware))
}

// After sends an actor a message of its own later, unless it has stopped by then. It
// stands in for protoactor's scheduler, which has data races.
func After(ctx actor.ReceiverContext, delay time.Duration, message any) *time.Timer {
	system, self := ctx.ActorSystem(), ctx.Self()
	return time.AfterFunc(delay, func() {
		if _, isAlive := system.ProcessRegistry.GetLocal(self.GetId()); isAlive {
			system.Root.Send(self, message)
		}
	})
}
