package actors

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
	maxRetryShift   = 9 // About five seconds.
	attemptHeader   = "namesrv-attempt"
)

// restarter is an actor that has uncommitted state to throw away after a panic.
type restarter interface{ restart() }

// props puts an actor behind its guard, and the guard behind any outer middleware.
func (c *core) props(r role, instance actor.Actor, outer ...actor.ReceiverMiddleware) *actor.Props {
	props := actor.PropsFromProducer(func() actor.Actor { return instance },
		actor.WithReceiverMiddleware(outer...), actor.WithReceiverMiddleware(c.guard(r)))
	if r == roleChannel {
		return props
	}
	return props.Configure(
		actor.WithDispatcher(newParkedDispatcher(c.done)),
		actor.WithMailbox(func() actor.Mailbox {
			c.meters.mailboxes[r] = actor.Unbounded()()
			return c.meters.mailboxes[r]
		}))
}

// guard makes a panic cost one request and nothing else. The actor restarts in
// place, from its committed state. protoactor's own restart would not answer
// the caller, would stop the Supervisor's children, and can revive an actor
// that is stopping.
func (c *core) guard(r role) actor.ReceiverMiddleware {
	return func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			defer func() {
				if cause := recover(); cause != nil {
					c.recoverFrom(cause, r, ctx, envelope)
				}
			}()
			if probe, ok := envelope.Message.(*call); ok && probe.request == nil {
				probe.answer(&messages.Done{})
				return
			}
			next(ctx, envelope)
		}
	}
}

func (c *core) recoverFrom(cause any, r role, ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
	c.meters.restarts[r].Add(1)
	if a, ok := ctx.Actor().(restarter); ok {
		a.restart()
	}
	failed := envelope.Message
	if pending, ok := failed.(*call); ok {
		failed = pending.request
	}
	c.log.Error("actor panicked", zap.Stringer("actor", r), zap.String("message", fmt.Sprintf("%T", failed)),
		zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))

	switch message := envelope.Message.(type) {
	case *call:
		message.answer(panicReply())
	case *messages.Ack:
		c.retry(ctx.Self(), envelope)
	case messages.Request:
		if envelope.Sender != nil {
			c.send(envelope.Sender, panicReply())
		}
	case *actor.Stopping, *actor.Stopped:
	case *shutDown, *actor.Terminated: // A stop waits for these, and retry ends when one begins.
		time.AfterFunc(firstRetryDelay, func() { c.send(ctx.Self(), message) })
	default:
		c.retry(ctx.Self(), envelope)
	}
}

func panicReply() *messages.Error {
	return messages.ErrFailed.With("internal error; the name server's log has the cause")
}

// retry delivers again a message that has no caller to do so: a lost timeout or
// close would leave a dead broker in the routes. Their handlers are idempotent.
func (c *core) retry(self *actor.PID, failed *actor.MessageEnvelope) {
	attempt, _ := strconv.Atoi(failed.GetHeader(attemptHeader)) // Absent is 0.
	again := &actor.MessageEnvelope{Message: failed.Message}
	again.SetHeader(attemptHeader, strconv.Itoa(attempt+1))
	c.sendAfter(firstRetryDelay<<min(max(attempt, 0), maxRetryShift), self, again)
}
