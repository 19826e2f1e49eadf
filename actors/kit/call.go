package kit

import (
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Call is a request on its way to its owner, with the function that takes its reply.
type Call struct {
	Internal
	Request   messages.Request
	Caller    string          // It names the caller in the log and the audit trail.
	AccessKey string          // It is the key that the caller has signed with, if any.
	Channel   routing.Channel // It is the caller's session, or zero if it has none.
	Via       *actor.PID      // It is the session's ChannelActor, if the call goes through that.
	// LazyRoutes says that the caller takes events about topics as a routing.LazyEvent.
	LazyRoutes bool
	// FromActor says that the caller is an actor, which may restart or forget to acknowledge.
	FromActor bool
	// Respond must not block. It stands in for a future, whose reply can race
	// its timeout.
	Respond func(messages.Reply)
	// Replies keeps the call's reply in order with the caller's others.
	Replies *Replies
	// AwaitsWrites says that the caller never sends a read before its writes
	// have been answered.
	AwaitsWrites bool
	// Since is when the call was sent to its owner.
	Since time.Time

	owner       *Ref
	declaration messages.Declaration
	isQueued    bool // It has gone to the owner, and is counted there.
	isPart      bool // It is from Split, and only the whole call is counted.
	hasPriority bool
	answered    atomic.Bool
}

// Submit takes a write, or a read that may wait, to r. Another read goes there only if it might
// otherwise miss a write of its caller's, and even then r only picks the state to answer from.
func (r *Ref) Submit(c *Call, declaration messages.Declaration) {
	c.owner, c.declaration = r, declaration
	if r.family.Stopping() || !r.family.takeWork() {
		r.family.refuseAfterStop(c)
		return
	}
	c.Replies.unsent.Add(1)
	if !declaration.NeedsOwner() && (c.AwaitsWrites || r.unanswered.Load() == 0) {
		c.AnswerRead()
		return
	}
	c.isQueued, c.hasPriority, c.Since = true, c.deservesPriority(), time.Now()
	c.Replies.withOwner.Add(1)
	if !c.AwaitsWrites {
		r.unanswered.Add(1)
	}
	if c.Via != nil {
		r.family.Send(c.Via, c)
	} else {
		c.Forward()
	}
}

// Answer replies, unless that has been done.
func (c *Call) Answer(reply messages.Reply) {
	if c.isPart {
		if !c.answered.Swap(true) {
			c.respond(reply)
		}
		return
	}
	if !c.Replies.isIdle() {
		c.answerLater(func() messages.Reply { return reply })
	} else if !c.answered.Swap(true) {
		defer c.finish()
		defer c.allowReads()
		c.leaveOwner()
		c.respond(reply)
	}
}

// respond keeps a panic of the caller's function from the owner, which may have more calls to answer.
func (c *Call) respond(reply messages.Reply) { c.recoverAround(func() { c.Respond(reply) }) }

// answerLater is Answer for a reply that is built away from the owner.
func (c *Call) answerLater(work Work) {
	if !c.answered.Swap(true) {
		c.leaveOwner()
		c.Replies.add(c, work)
		c.allowReads()
	}
}

// leaveOwner must come before the reply. The caller may then send a heartbeat at once, which
// gets priority only if the owner has no other call of that caller's.
func (c *Call) leaveOwner() {
	if c.isQueued {
		c.Replies.withOwner.Add(-1)
	}
}

// allowReads lets later reads be answered without a place in the owner's mailbox.
func (c *Call) allowReads() {
	if c.isQueued && !c.AwaitsWrites {
		c.owner.unanswered.Add(-1)
	}
}

// finish must come after the reply, since it may let the server stop.
func (c *Call) finish() {
	c.Replies.unsent.Add(-1)
	c.owner.family.finishCall()
}
