package kit

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// Restarted tells the Supervisor that its host has restarted it. Nothing else has happened.
type Restarted struct{ Internal }

// SupervisorProps returns Props that leave spawning to spawn, which must make a family and
// call [Family.Spawn]. Middleware that a host adds to them runs inside ours.
func SupervisorProps(spawn actor.SpawnFunc) *actor.Props {
	middleware := func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			s, _ := ctx.Actor().(*supervisor) // Spawn has set the producer.
			s.intercept(next, ctx, envelope)
		}
	}
	return actor.PropsFromProducer(nil, actor.WithSpawnFunc(spawn), actor.WithReceiverMiddleware(middleware))
}

// Spawn starts the members. Its arguments are those that the function given to
// [SupervisorProps] was called with.
func (f *Family) Spawn(id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
	s, mailbox := &supervisor{f.Supervisor()}, newSupervisorMailbox(f)
	s.mailbox = mailbox
	// The members recover by themselves. This strategy is for a logger that panics meanwhile.
	resume := actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })
	return actor.DefaultSpawner(f.system, id, props.Clone(
		actor.WithProducer(func() actor.Actor { return s }),
		actor.WithMailbox(func() actor.Mailbox { return mailbox }),
		actor.WithOnInit(f.spawnChildren),
		actor.WithSupervisor(resume),
	), parent)
}

func (f *Family) spawnChildren(supervisor actor.Context) {
	f.Supervisor().pid = supervisor.Self()
	for _, r := range f.Members()[1:] {
		r.spawn(supervisor)
	}
	time.AfterFunc(lateAfter, f.measureLateness)
}

// supervisor wraps a family's first member, and does what every family needs of it.
type supervisor struct{ *Ref }

func (s *supervisor) Receive(ctx actor.Context) {
	if a, ok := ctx.Message().(*adoption); ok {
		s.family.adopt(ctx, a)
	} else {
		s.instance.Receive(ctx)
	}
}

func (s *supervisor) intercept(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	if _, isLast := envelope.Message.(*actor.Stopped); isLast {
		defer close(s.family.done) // This runs after a last panic has been logged.
		defer s.catchPanic(ctx, envelope)
		s.family.release()
	}
	s.receive(next, ctx, envelope)
}
