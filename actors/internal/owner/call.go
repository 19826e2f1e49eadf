package owner

import (
	"context"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Work builds a reply from immutable state. It may take long, so no owner runs it.
type Work func() messages.Reply

// ReadFunc takes hold of the state that is published now, and returns the work
// of answering a request from it. Any goroutine may call it.
type ReadFunc func(messages.Request) Work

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
	// Awaited says that the caller never sends a read before its writes have
	// been answered.
	Awaited bool

	owner       *Ref
	declaration messages.Declaration
	counted     bool // In owner.unanswered.
	answered    atomic.Bool
}

// Submit takes a write to r. A read goes there only if it might otherwise miss
// a write of its caller's, and even then r only picks the state to answer from.
func (r *Ref) Submit(c *Call, declaration messages.Declaration) {
	c.owner, c.declaration = r, declaration
	if !declaration.Writes && (c.Awaited || r.unanswered.Load() == 0) {
		c.answerRead()
		return
	}
	if c.counted = !c.Awaited; c.counted {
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
		c.AnswerLater(func() messages.Reply { return reply })
	} else if !c.answered.Swap(true) {
		defer c.uncount()
		c.Respond(reply)
	}
}

// AnswerLater is Answer for a reply that is built away from the owner.
func (c *Call) AnswerLater(work Work) {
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

func (c *Call) answerRead() {
	r := c.owner
	work := r.read(c.Request)
	c.AnswerLater(func() messages.Reply {
		if r.family.Stopping() {
			return StoppedReply()
		}
		reply, _ := r.inTurn(context.Background(), c.declaration, work) // Only a context can fail it.
		return reply
	})
}

// Read answers a read on the calling goroutine. It fails only if ctx ends while
// a long list waits for its turn.
func (r *Ref) Read(ctx context.Context, request messages.Request, declaration messages.Declaration) (messages.Reply, error) {
	return r.inTurn(ctx, declaration, func() messages.Reply { return r.read(request)() })
}

// inTurn keeps long lists to half of the processors. Many at once would leave
// the owners waiting for one.
func (r *Ref) inTurn(ctx context.Context, declaration messages.Declaration, work Work) (messages.Reply, error) {
	if declaration.Long {
		select {
		case r.family.turns <- struct{}{}:
			defer func() { <-r.family.turns }()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return work(), nil
}

// CallerField names the caller in a line of the log.
func (c *Call) CallerField() zap.Field { return zap.String("caller", c.Caller) }
