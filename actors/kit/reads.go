package kit

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Work builds a reply from immutable state. It may take long, so no owner runs it.
type Work func() messages.Reply

// ReadFunc loads the state that is published now, and returns the work
// of answering a request from it. Any goroutine may call it.
type ReadFunc func(messages.Request) Work

// ReadFrom returns the ReadFunc of an owner that answers from its own state alone.
func ReadFrom[V any](state Reader[V], answer func(*V, messages.Request) messages.Reply) ReadFunc {
	return func(request messages.Request) Work {
		view := state.Load()
		return func() messages.Reply { return answer(view, request) }
	}
}

// Batcher is an owner that gathers writes, and so may still have some when a read arrives behind
// them. It is given that read, and must call [Call.AnswerRead] once they have been answered.
type Batcher interface{ HoldRead(*Call) }

// Read answers a read at once, on the calling goroutine.
func (r *Ref) Read(request messages.Request) messages.Reply { return r.read(request)() }

// InTurn runs the work of a read. A long list first waits for a processor, and fails if
// ctx ends or a stop begins meanwhile.
func (r *Ref) InTurn(ctx context.Context, isLong bool, work Work) (messages.Reply, error) {
	if !isLong {
		return work(), nil
	}
	if err := r.longReads.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.longReads.Release(1)
	if r.family.Stopping() {
		return nil, messages.ErrStopped
	}
	return work(), nil
}

// AnswerLong is Answer for a long reply, which is built in its turn and away
// from the owner.
func (c *Call) AnswerLong(work Work) { c.answerInTurn(true, work) }

// IsRead reports whether the call changes nothing.
func (c *Call) IsRead() bool { return !c.declaration.Writes }

// AnswerRead answers a read from the state that is published now.
func (c *Call) AnswerRead() { c.answerInTurn(c.declaration.Long, c.owner.read(c.Request)) }

func (c *Call) answerInTurn(isLong bool, work Work) {
	c.answerLater(func() messages.Reply {
		reply, err := c.owner.InTurn(context.Background(), isLong, work)
		if err != nil {
			return StoppedReply()
		}
		return reply
	})
}

// receive passes a message to the actor, and recovers from a panic. It deals itself with
// the messages that need only their place in the mailbox, so no actor sees a probe or a read.
func (r *Ref) receive(next actor.ReceiverFunc, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	defer r.catchPanic(ctx, envelope)
	switch message := envelope.Message.(type) {
	case *wakeUp:
	case *probe:
		message.Finish(nil)
	case *Call:
		if message.declaration.NeedsOwner() || message.owner != r { // A ChannelActor passes reads on.
			next(ctx, envelope)
			return
		}
		if batcher, ok := r.instance.(Batcher); ok {
			batcher.HoldRead(message)
		} else {
			message.AnswerRead()
		}
	default:
		next(ctx, envelope)
	}
}
