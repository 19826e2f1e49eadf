// Package resume keeps a watch going across lost connections, for both clients.
package resume

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const firstPause, longestPause = 50 * time.Millisecond, 2 * time.Second

// Attempt watches over one connection. It returns nil once yield has returned false.
type Attempt func(yield func(*messages.Event) bool) error

// Follow carries out what [messages.API.Watch] promises.
func Follow(ctx context.Context, f *messages.Follow, attempt Attempt) (messages.Reply, error) {
	var hasStarted, isLagged bool
	var last messages.Event // Without its lists.
	var backoff Backoff
	yield := func(e *messages.Event) bool {
		e.Previous = last.Revision
		last = messages.Event{Watch: e.Watch, Subject: e.Subject, Namespace: e.Namespace, Revision: e.Revision}
		hasStarted, isLagged = true, e.Kind == messages.EventLagged
		return f.Yield(e)
	}
	for {
		err := attempt(yield)
		switch {
		case err == nil:
			return &messages.Done{}, nil
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case !hasStarted || isFinal(err):
			return nil, err
		case !isLagged:
			lagged := last
			if lagged.Kind = messages.EventLagged; !yield(&lagged) {
				return &messages.Done{}, nil
			}
		}
		backoff.Wait(ctx)
	}
}

// isFinal reports whether err is a refusal that trying again would not change.
func isFinal(err error) bool {
	_, isRefusal := errors.AsType[*messages.Error](err)
	return isRefusal && !errors.Is(err, messages.ErrBusy) && !errors.Is(err, messages.ErrStopped)
}

// Backoff spaces attempts out. The zero value is ready to use.
type Backoff struct {
	pause time.Duration
	began time.Time // The last pause.
}

// Next starts a pause, which is longer each time unless the last attempt has
// lasted. The time is random, so that a restarted server's clients do not all
// come back at once.
func (b *Backoff) Next() <-chan time.Time {
	if b.pause = min(2*b.pause, longestPause); time.Since(b.began) > 6*longestPause {
		b.pause = firstPause
	}
	b.began = time.Now()
	return time.After(b.pause/2 + rand.N(b.pause/2))
}

// Wait waits for the next pause to pass, or for ctx to end.
func (b *Backoff) Wait(ctx context.Context) {
	select {
	case <-b.Next():
	case <-ctx.Done():
	}
}
