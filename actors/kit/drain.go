package kit

import (
	"context"
	"sync/atomic"
)

// A stop has two steps, so that no caller is left without an answer. First the
// family refuses new calls and finishes those that it has taken. Only then do
// its actors stop.

// Drained tells the head that a stop has begun and every call has been answered.
// It should now stop itself.
type Drained struct{ Internal }

type drain struct {
	hasBegun   atomic.Bool
	unfinished atomic.Int64 // The calls, and one more until the stop begins.
	ended      context.Context
	end        context.CancelFunc
}

func (d *drain) open() {
	d.unfinished.Store(1)
	d.ended, d.end = context.WithCancel(context.Background())
}

// BeginStop may be called any number of times, from any goroutine.
func (f *Family) BeginStop() {
	if !f.drain.hasBegun.Swap(true) {
		f.finishCall()
	}
}

// Stopping reports whether a stop has begun.
func (f *Family) Stopping() bool { return f.drain.hasBegun.Load() }

// takeCall reports false once a stop has begun. Otherwise finishCall must follow.
func (f *Family) takeCall() bool { return !f.Stopping() && f.takeWork() }

// takeWork reports false once the family is drained.
func (f *Family) takeWork() bool {
	for {
		if n := f.drain.unfinished.Load(); n == 0 || f.drain.unfinished.CompareAndSwap(n, n+1) {
			return n > 0
		}
	}
}

// PutOffStop keeps the actors from stopping until done is called, unless it is too late
// for that. It is for work that follows from a call.
func (f *Family) PutOffStop() (done func()) {
	if f.takeWork() {
		return f.finishCall
	}
	return func() {}
}

func (f *Family) finishCall() {
	if f.drain.unfinished.Add(-1) == 0 {
		f.drain.end()
		f.members[0].mailbox.PostUserMessage(&Drained{})
	}
}

func (f *Family) isDrained() bool { return f.drain.ended.Err() != nil }

// refuseLate answers a call that came after the stop began. The refusal must not
// overtake an earlier reply, or a caller that counts would take it for that.
func (f *Family) refuseLate(c *Call) {
	if c.AwaitsWrites || c.Replies.unsent.Load() == 0 {
		c.Respond(StoppedReply())
	} else {
		context.AfterFunc(f.drain.ended, func() { c.contain(func() { c.Respond(StoppedReply()) }) })
	}
}
