package kit

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Head is the actor of a family that its host sees and supervises.
type Head interface {
	actor.Actor
	// Divert is given each Ack on its sender's goroutine, in place of the mailbox.
	Divert(*messages.Ack)
	// Release runs once the other members have stopped, before the host is told.
	Release()
}

// Restarted tells the head that its host has restarted it. Nothing else has happened.
type Restarted struct{ Internal }

// HeadProps returns Props that leave spawning to spawn, which makes a family and
// calls [Family.Spawn]. Middleware that a host adds to them runs inside ours.
func HeadProps(spawn actor.SpawnFunc) *actor.Props {
	return actor.PropsFromProducer(nil, actor.WithSpawnFunc(spawn), actor.WithReceiverMiddleware(func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			h, _ := ctx.Actor().(*head) // Spawn has set the producer.
			h.receive(next, ctx, envelope)
		}
	}))
}

// Spawn starts the members, of which the first must be a [Head]. The arguments
// are those that the function given to [HeadProps] was called with.
func (f *Family) Spawn(id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
	h := &head{ref: f.members[0]}
	h.Head, _ = h.ref.instance.(Head)
	gate := newGate(f, h.Head)
	h.ref.mailbox = gate
	return actor.DefaultSpawner(f.system, id, props.Clone(
		actor.WithProducer(func() actor.Actor { return h }),
		actor.WithMailbox(func() actor.Mailbox { return gate }),
		actor.WithOnInit(f.spawnChildren),
		// The members recover by themselves; this is for a logger that panics meanwhile.
		actor.WithSupervisor(actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })),
	), parent)
}

func (f *Family) spawnChildren(head actor.Context) {
	f.members[0].pid = head.Self()
	for _, r := range f.members[1:] {
		r.pid = head.SpawnPrefix(r.props(), r.name)
	}
	time.AfterFunc(lateAfter, f.measureLateness)
}

type head struct {
	Head
	ref *Ref
}

func (h *head) receive(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	_, isLast := envelope.Message.(*actor.Stopped)
	if isLast {
		defer close(h.ref.family.done) // After a last panic has been logged.
	}
	defer h.ref.catchPanic(ctx, envelope)
	if isLast {
		h.Release()
	}
	h.ref.answerInPlace(next, ctx, envelope)
}
