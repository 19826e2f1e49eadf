package kit

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Work builds a reply from immutable state. It may take long, so no owner runs it.
type Work func() messages.Reply

// ReadFunc takes hold of the state that is published now, and returns the work
// of answering a request from it. Any goroutine may call it.
type ReadFunc func(messages.Request) Work

// Batcher is an owner that gathers writes. Commit carries them out at once. It
// is called before a read that has queued up behind them is answered.
type Batcher interface{ Commit() }

// Read answers a read at once, on the calling goroutine.
func (r *Ref) Read(request messages.Request) messages.Reply { return r.read(request)() }

// InTurn runs the work of a read, and keeps an owner's long lists to half of the
// processors: many at once would leave the actors waiting for one. A list fails
// if ctx ends or a stop begins before its turn.
func (r *Ref) InTurn(ctx context.Context, isLong bool, work Work) (messages.Reply, error) {
	if !isLong {
		return work(), nil
	}
	select {
	case r.turns <- struct{}{}:
		defer func() { <-r.turns }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r.family.Stopping() {
		return nil, messages.ErrStopped
	}
	return work(), nil
}

// AnswerLong is Answer for a long reply, which is built in its turn and away
// from the owner.
func (c *Call) AnswerLong(work Work) { c.answerInTurn(true, work) }

func (c *Call) answerRead() { c.answerInTurn(c.declaration.Long, c.owner.read(c.Request)) }

func (c *Call) answerInTurn(isLong bool, work Work) {
	c.answerLater(func() messages.Reply {
		reply, err := c.owner.InTurn(context.Background(), isLong, work)
		if err != nil {
			return StoppedReply()
		}
		return reply
	})
}

// answerInPlace takes the messages that need only their place in the mailbox, so
// that no actor's Receive ever sees a probe or a read.
func (r *Ref) answerInPlace(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	if p, isProbe := envelope.Message.(*probe); isProbe {
		p.arrived()
	} else if c, isCall := envelope.Message.(*Call); isCall && !c.declaration.Writes {
		if batcher, ok := r.instance.(Batcher); ok {
			batcher.Commit()
		}
		c.answerRead()
	} else {
		next(ctx, envelope)
	}
}
