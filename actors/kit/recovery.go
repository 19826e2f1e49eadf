package kit

import (
	"fmt"
	"strconv"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	firstRetryDelay = 10 * time.Millisecond
	maxRetries      = 12 // Each waits twice as long as the last, which makes 41 s in all.
	attemptHeader   = "namesrv-attempt"
)

// Restarter is an actor that has unpublished state to throw away after a panic.
type Restarter interface{ Restart() }

// catchPanic, when deferred, makes a panic cost one request and nothing else. The
// actor restarts in place, from its published state. protoactor's own restart
// would not answer the caller, and can revive an actor that is stopping.
func (r *Ref) catchPanic(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	cause := recover()
	if cause == nil {
		return
	}
	if a, ok := ctx.Actor().(Restarter); ok {
		a.Restart()
	}
	if c, ok := envelope.Message.(*Call); ok {
		defer c.Answer(PanicReply()) // The logger may be what panics.
		r.logPanic(cause, c.Request)
		return
	}
	r.logPanic(cause, envelope.Message)
	switch envelope.Message.(type) {
	case *messages.Ack:
		r.retry(ctx, envelope)
	case messages.Request:
		r.family.ReplyTo(envelope.Sender, envelope.Header)(PanicReply())
	case *actor.Stopping, *actor.Stopped:
	default:
		r.retry(ctx, envelope)
	}
}

// recoverAround recovers a panic in work that is done for an owner, away from it.
func (c *Call) recoverAround(work func()) {
	defer func() {
		if cause := recover(); cause != nil {
			c.owner.logPanic(cause, c.Request)
		}
	}()
	work()
}

func (r *Ref) logPanic(cause, message any) {
	r.restarts.Add(1)
	r.family.Log.Error("actor panicked",
		zap.String("actor", r.name), zap.String("message", fmt.Sprintf("%T", message)),
		zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
}

// retry delivers again a message that has no caller to do so: a lost timeout or
// close would leave a dead broker in the routes. Their handlers are idempotent.
func (r *Ref) retry(ctx actor.ReceiverContext, failed *actor.MessageEnvelope) {
	attempt, _ := strconv.Atoi(failed.GetHeader(attemptHeader)) // The first attempt has no header.
	if attempt >= maxRetries {
		if message, ok := failed.Message.(taskMessage); ok {
			message.task().Finish(PanicReply())
		}
		r.family.Log.Error("gave up on a message that panics every time",
			zap.String("actor", r.name), zap.String("message", fmt.Sprintf("%T", failed.Message)))
		return
	}
	again := &actor.MessageEnvelope{Message: failed.Message}
	again.SetHeader(attemptHeader, strconv.Itoa(attempt+1))
	After(ctx, firstRetryDelay<<max(attempt, 0), again)
}
