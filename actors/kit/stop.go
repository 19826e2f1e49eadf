package kit

import (
	"context"
	"sync"
	"sync/atomic"
)

// A stop has three steps, so that no caller is left without an answer and nothing is left
// open.
//
//  1. The family refuses new calls, and finishes those that it has taken. It then sends
//     the Supervisor a CallsFinished.
//  2. The Supervisor stops, and its children with it. Then the family's Context ends.
//  3. Each member that is a Releaser frees what it holds outside the actors, such as ports
//     and the data folder. Then Done is closed.

// CallsFinished tells the Supervisor that a stop has begun and every call has been
// answered. It must now stop itself.
type CallsFinished struct{ Internal }

// Releaser is a member that holds something outside the actors.
type Releaser interface {
	// Release runs once all actors have stopped, so it may use its actor's state. The
	// member that was added last goes first.
	Release()
}

type stopState struct {
	isStopping atomic.Bool
	// unfinished counts the calls that have been taken, and one more until the stop begins.
	unfinished atomic.Int64
	goroutines sync.WaitGroup // They were started by [Ref.Go].

	// Each of the three steps ends one of these.
	calls, actors       context.Context
	endCalls, endActors context.CancelFunc
	done                chan struct{}
}

// BeginStop may be called any number of times, from any goroutine.
func (f *Family) BeginStop() {
	if !f.isStopping.Swap(true) {
		f.finishCall()
	}
}

// Stopping reports whether a stop has begun.
func (f *Family) Stopping() bool { return f.isStopping.Load() }

// Context returns a context that ends once the actors have stopped. Whatever waits for an
// actor must also wait for this, and not for Done, which may be waiting for it in turn.
func (f *Family) Context() context.Context { return f.actors }

// Done is closed once the stop is complete.
func (f *Family) Done() <-chan struct{} { return f.done }

// takeWork reports false once all calls have finished. Otherwise finishCall must follow.
func (f *Family) takeWork() bool {
	for {
		count := f.unfinished.Load()
		if count == 0 {
			return false
		}
		if f.unfinished.CompareAndSwap(count, count+1) {
			return true
		}
	}
}

func (f *Family) finishCall() {
	if f.unfinished.Add(-1) == 0 {
		f.endCalls()
		f.Supervisor().mailbox.PostUserMessage(&CallsFinished{})
	}
}

func (f *Family) hasFinishedCalls() bool { return f.calls.Err() != nil }

// refuseAfterStop answers a call that came after the stop began. The refusal must not
// overtake an earlier reply, or a caller that counts its replies would take it for that one.
func (f *Family) refuseAfterStop(c *Call) {
	if c.AwaitsWrites || c.Replies.unsent.Load() == 0 {
		c.Respond(StoppedReply())
		return
	}
	context.AfterFunc(f.calls, func() { c.respond(StoppedReply()) })
}

// release is the last step of a stop. The calls are deferred, so that a panic in one
// member's Release leaves none of the others out.
func (f *Family) release() {
	f.endActors()
	f.goroutines.Wait()
	for _, r := range f.Members() {
		if releaser, ok := r.instance.(Releaser); ok {
			defer releaser.Release()
		}
	}
}
