package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/routing"
)

// channelActor stands for one broker connection. It forwards the connection's
// requests, keeps a timer for each of its brokers, and reports silence or a
// close to the Supervisor.
//
// A heartbeat does not touch the timers. When one fires, the lease is read
// again from the View, and has usually moved on.
type channelActor struct {
	*core
	session *session // Nil for the socketless channel.
	timers  map[routing.LeaseRef]*time.Timer
}

func newChannelActor(c *core, s *session) *channelActor {
	return &channelActor{core: c, session: s, timers: map[routing.LeaseRef]*time.Timer{}}
}

func (a *channelActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *call:
		ctx.Send(a.routeActor, message)
	case *checkLease:
		a.check(ctx, message)
	case *sessionEnded:
		ctx.Send(a.supervisor, &channelClosed{message, ctx.Self()})
	case *actor.Stopped:
		for _, timer := range a.timers {
			timer.Stop()
		}
	}
}

func (a *channelActor) check(ctx actor.Context, message *checkLease) {
	ref := message.lease
	if timer, ok := a.timers[ref]; ok {
		timer.Stop()
		delete(a.timers, ref)
	}
	lease, registered := a.routes.Load().Lease(ref.Broker)
	switch left := time.Until(lease.Deadline); {
	case !registered || lease.Channel != ref.Channel:
	case left > 0:
		a.timers[ref] = a.sendAfter(left, ctx.Self(), message)
	case a.session.excused():
		a.timers[ref] = a.sendAfter(longHold, ctx.Self(), message)
	default:
		ctx.Send(a.supervisor, &idleTimeout{lease: ref})
	}
}
