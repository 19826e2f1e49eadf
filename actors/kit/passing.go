package kit

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// A heartbeat passes what is waiting in its owner's mailbox, such as the loss of
// a whole rack, unless some of that is its own caller's. protoactor's priority
// mailbox cannot do this: a later message could in turn pass the heartbeat.

// Beyond this many at once, heartbeats queue up like the rest.
const maxPassing = 1024

// nudge wakes an owner that has nothing else in its mailbox.
type nudge struct{ Internal }

func (c *Call) mayPass() bool {
	_, isHeartbeat := c.Request.(*messages.Heartbeat)
	return isHeartbeat && c.Replies.withOwner.Load() == 0
}

// Forward takes the call to its owner, from its ChannelActor if it has one.
func (c *Call) Forward() {
	if c.passes {
		select {
		case c.owner.passing <- c:
			c.owner.Send(&nudge{})
			return
		default:
		}
	}
	c.owner.Send(c)
}

func (r *Ref) letPass(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	for range len(r.passing) {
		r.receive(next, ctx, &actor.MessageEnvelope{Message: <-r.passing})
	}
	if _, isNudge := envelope.Message.(*nudge); !isNudge {
		r.receive(next, ctx, envelope)
	}
}
