// Package channel is the ChannelActor, which stands for one broker connection.
// It forwards the connection's requests to their owner, keeps a timer for
// each of its brokers, and alone decides that one has been silent for too long.
package channel

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// A Timeout that has had no answer is sent again after this, which is longer than its
// retries after a panic take.
const reportAgainAfter = time.Minute

type channelActor struct {
	holds  *Holds
	hangUp func()
	notify func(*messages.LowestIDChanged)
	leases map[Lease]*timedLease
}

// timedLease has a timer that a heartbeat does not touch. When it fires, the
// lease is read again from its owner's View, and has usually moved on.
type timedLease struct {
	timer    *time.Timer
	deadline time.Time
	grace    Grace // It says how far that deadline has been put off.
	reported bool  // A Timeout has been sent.
}

func (a *channelActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		message.Forward()
	case *Check:
		a.check(ctx, message)
	case *Notice:
		a.notify(message.Message)
	case *End:
		ctx.Send(ctx.Parent(), &Ended{message, ctx.Self()})
	case *Retire:
		ctx.Stop(ctx.Self())
	case *actor.Stopped:
		for _, timed := range a.leases {
			timed.stop()
		}
	}
}

func (a *channelActor) check(ctx actor.Context, message *Check) {
	ref := message.Lease
	timed := a.leases[ref]
	timed.stop()
	lease, registered := ref.Broker.Lease()
	if !registered || lease.Channel != ref.Channel {
		delete(a.leases, ref)
		isLost := !registered || lease.Channel == routing.PeerChannel
		hasTimedOut := isLost && timed != nil && timed.reported
		if hasTimedOut && len(a.leases) == 0 && a.hangUp != nil {
			a.hangUp()
		}
		return
	}
	if timed == nil || !timed.deadline.Equal(lease.Deadline) {
		timed = &timedLease{deadline: lease.Deadline}
		a.leases[ref] = timed
	}
	wait := time.Until(lease.Deadline)
	if wait <= 0 {
		wait = a.holds.extraWait(&timed.grace)
	}
	if wait > 0 {
		timed.timer = kit.After(ctx, wait, message)
		return
	}
	timed.reported, timed.timer = true, kit.After(ctx, reportAgainAfter, message)
	ctx.Send(ctx.Parent(), &Timeout{Lease: ref})
}

func (t *timedLease) stop() {
	if t != nil && t.timer != nil {
		t.timer.Stop()
	}
}
