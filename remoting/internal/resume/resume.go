// Package resume keeps a watch going across lost connections, for the TCP client and the gateway's client.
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

// Follow repeats attempt until the caller stops, ctx ends or a server refuses for good. As [messages.API.Watch]
// promises, it yields one [messages.EventLagged] for each interruption, and does not retry a watch that has
// never started.
func Follow(ctx context.Context, f *messages.Follow, attempt Attempt) (messages.Reply, error) {
	var hasStarted, isLagged bool
	var last messages.Event // The latest event, without its content.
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
			lagged.Kind = messages.EventLagged
			if !yield(&lagged) {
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
	began time.Time // When the last pause began.
}

// Next starts a pause. The pauses double up to a limit, and start short again after an attempt that has worked
// for a while. Their lengths are random, so that a restarted server's clients do not all come back at once.
func (b *Backoff) Next() <-chan time.Time {
	b.pause = min(2*b.pause, longestPause)
	if time.Since(b.began) > 6*longestPause {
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
