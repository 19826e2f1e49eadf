package channel

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
)

// Directory is how an owner of leases finds the ChannelActor that times each.
type Directory struct {
	spare *kit.Ref
	live  map[routing.Channel]*actor.PID
}

// NewDirectory returns a Directory for one owner.
func (c *Channels) NewDirectory() Directory {
	return Directory{c.Spare, map[routing.Channel]*actor.PID{}}
}

// Note remembers the ChannelActor that a call came through, if any.
func (d Directory) Note(c *kit.Call) {
	if c.Via != nil {
		d.live[c.Channel] = c.Via
	}
}

// Forget leaves a channel's leases to the spare ChannelActor.
func (d Directory) Forget(c routing.Channel) { delete(d.live, c) }

// Send sends a message to a channel's ChannelActor.
func (d Directory) Send(ctx actor.SenderContext, c routing.Channel, message any) {
	pid, isLive := d.live[c]
	if !isLive {
		pid = d.spare.PID()
	}
	ctx.Send(pid, message)
}

// Check asks the ChannelActor to read a lease again, and to time it.
func (d Directory) Check(ctx actor.SenderContext, broker Broker, c routing.Channel) {
	d.Send(ctx, c, &Check{Lease: Lease{broker, c}})
}
