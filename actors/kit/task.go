package kit

import (
	"context"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Task is embedded in a message whose sender waits for it. Send it with [Ref.Do]. The
// actor must call Finish, and may first put results in the message's other fields.
type Task struct {
	Internal
	finish func(error) // It is nil if the message was sent with Send.
}

// Finish tells the sender how the task went. Only the first call counts.
func (t *Task) Finish(err error) {
	if t.finish != nil {
		t.finish(err)
	}
}

func (t *Task) task() *Task { return t }

// taskMessage is a pointer to a message that embeds a [Task].
type taskMessage interface{ task() *Task }

// Do sends the actor a task, and waits until it is finished. It returns
// [messages.ErrStopped] if the actor has stopped first. If ctx ends first, the actor may
// still be working on the message, so the caller must not read its results.
func (r *Ref) Do(ctx context.Context, message taskMessage) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	result := make(chan error, 1)
	message.task().finish = func(err error) {
		select {
		case result <- err:
		default:
		}
	}
	if !r.Offer(message) {
		return messages.ErrStopped
	}
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return ctx.Err()
	case <-r.life.Done(): // The sender may be an actor, which the family's stop waits for.
	}
	if len(result) > 0 { // A task that was carried out must not be reported as refused.
		return <-result
	}
	return messages.ErrStopped
}

// SendBeforeStop sends the actor a task that follows from a call. The sender does not wait
// for it, but a stop does. The task is dropped if the actors are already about to stop.
func (r *Ref) SendBeforeStop(message taskMessage) {
	if r.family.takeWork() {
		finishCall := sync.OnceFunc(r.family.finishCall)
		message.task().finish = func(error) { finishCall() }
		r.Send(message)
	}
}

// probe is finished before it reaches the actor.
type probe struct{ Task }

// CatchUp returns once the actor has dealt with what is now in its mailbox.
func (r *Ref) CatchUp(ctx context.Context) error { return r.Do(ctx, &probe{}) }

// Go runs slow work, such as dialling, away from the actor. It then sends the actor done, in
// which the work may have put its results, and does so even after a panic. The work's context
// ends when the actors have stopped, and the stop waits for it. Only the actor may call Go.
func (r *Ref) Go(work func(context.Context), done messages.Message) {
	r.family.goroutines.Go(func() {
		defer func() {
			if cause := recover(); cause != nil {
				r.logPanic(cause, done)
			}
			r.Offer(done)
		}()
		work(r.family.Context())
	})
}

// Background runs work on a goroutine of its own. stop ends the work's context and waits for it,
// and may be called more than once.
func Background(work func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { work(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Pause waits for a length of time, away from any actor. It reports false if ctx ends first.
func Pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}
