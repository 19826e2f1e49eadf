package load

import (
	"context"
	"errors"
	"time"
)

// Every loop of the load generator is bounded in count and in time.
const (
	maxRequests = 100_000_000
	longestTurn = time.Hour       // For a loop that runs until some other work ends.
	waitTimeout = 2 * time.Minute // For a server to start, to remove brokers or to elect a leader.
)

// Pace calls step at an even pace for the given length, and at least once. If the steps are
// slower than the pace, there are fewer of them.
func Pace(ctx context.Context, perSecond int, length time.Duration, step func(i int) error) error {
	start := time.Now()
	for i := 0; i == 0 || i < maxRequests && time.Since(start) < length; i++ {
		if err := errors.Join(ctx.Err(), step(i)); err != nil {
			return err
		}
		next := time.Duration(i+1) * time.Second / time.Duration(perSecond)
		time.Sleep(min(next, length) - time.Since(start))
	}
	return nil
}

// Until calls isDone every millisecond, until that returns true or an error. It gives up after
// two minutes, with an error that says what it was waiting for.
func Until(ctx context.Context, what string, isDone func() (bool, error)) error {
	for began := time.Now(); time.Since(began) < waitTimeout && ctx.Err() == nil; {
		done, err := isDone()
		if done || err != nil {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return errors.New("gave up waiting for " + what)
}

// Sleep is time.Sleep that returns early if ctx ends.
func Sleep(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}
