package kit

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// A heartbeat goes ahead of what is waiting in its owner's mailbox, such as the loss of a
// whole rack, unless some of that is from its own caller. protoactor's priority mailbox
// cannot do this, since a later message could in turn overtake the heartbeat there.

// Beyond this many at once, heartbeats queue up like the rest.
const maxPriorityCalls = 1024

// wakeUp makes an owner that has nothing else in its mailbox look at its heartbeats.
type wakeUp struct{ Internal }

func (c *Call) deservesPriority() bool {
	_, isHeartbeat := c.Request.(*messages.Heartbeat)
	return isHeartbeat && c.Replies.withOwner.Load() == 0
}

// Forward takes the call to its owner. A ChannelActor calls it for the calls that it is sent.
func (c *Call) Forward() {
	if c.hasPriority {
		select {
		case c.owner.heartbeats <- c:
			c.owner.Send(&wakeUp{})
			return
		default:
		}
	}
	c.owner.Send(c)
}

func (r *Ref) receiveHeartbeatsFirst(
	next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope,
) {
	if _, isLast := envelope.Message.(*actor.Stopped); isLast {
		defer r.endLife()
	}
	for range len(r.heartbeats) {
		r.receive(next, ctx, &actor.MessageEnvelope{Message: <-r.heartbeats})
	}
	r.receive(next, ctx, envelope)
}
