package owner

import (
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Call is a request on its way to its owner, with the way back.
type Call struct {
	Internal
	Request messages.Request
	Caller  string          // For the log.
	Channel routing.Channel // The caller's session; zero if it has none.
	Via     *actor.PID      // The session's ChannelActor, if the call passes through it.
	// Respond must not block. It stands in for a future, whose reply can race
	// its timeout.
	Respond func(messages.Reply)
	// Replies keeps the call's reply in order with the caller's others.
	Replies *Replies
	// AwaitsWrites says that the caller never sends a read before its writes
	// have been answered.
	AwaitsWrites bool

	owner       *Ref
	declaration messages.Declaration
	counted     bool // In owner.unanswered.
	answered    atomic.Bool
}

// Submit takes a write to r. A read goes there only if it might otherwise miss
// a write of its caller's, and even then r only picks the state to answer from.
func (r *Ref) Submit(c *Call, declaration messages.Declaration) {
	c.owner, c.declaration = r, declaration
	if !declaration.Writes && (c.AwaitsWrites || r.unanswered.Load() == 0) {
		c.answerRead()
		return
	}
	if c.counted = !c.AwaitsWrites; c.counted {
		r.unanswered.Add(1)
	}
	if c.Via != nil {
		r.family.Send(c.Via, c)
	} else {
		r.Send(c)
	}
}

// Forward passes the call from its ChannelActor to its owner.
func (c *Call) Forward() { c.owner.Send(c) }

// Answer replies, unless that has been done.
func (c *Call) Answer(reply messages.Reply) {
	if !c.Replies.isIdle() {
		c.answerLater(func() messages.Reply { return reply })
	} else if !c.answered.Swap(true) {
		defer c.uncount()
		c.Respond(reply)
	}
}

// answerLater is Answer for a reply that is built away from the owner.
func (c *Call) answerLater(work Work) {
	if !c.answered.Swap(true) {
		c.Replies.add(c, work)
		c.uncount()
	}
}

func (c *Call) uncount() {
	if c.counted {
		c.owner.unanswered.Add(-1)
	}
}

// CallerField names the caller in a line of the log.
func (c *Call) CallerField() zap.Field { return zap.String("caller", c.Caller) }
