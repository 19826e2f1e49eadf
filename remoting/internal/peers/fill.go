package peers

import (
	"context"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// fillPatience is a little less than the 3 s for which RocketMQ's clients wait.
	fillPatience = 2800 * time.Millisecond
	// One peer that is serving has all the routes, so the others get only this long.
	stragglerPatience = 200 * time.Millisecond
)

// firstTry is what came of a link's first attempt.
type firstTry struct {
	isServing  bool // The peer has given us its routes, and was neither cold nor starting.
	knowsSince time.Time
}

// Filled is closed once the server may answer its clients.
func (s *Set) Filled() <-chan struct{} { return s.filled }

func (s *Set) fill(ctx context.Context) {
	defer close(s.filled)
	waiting, cancel := context.WithDeadline(ctx, s.began.Add(fillPatience))
	defer cancel()
	knowsSince := s.began
	for range s.links {
		select {
		case try := <-s.firstTries:
			if try.isServing {
				defer time.AfterFunc(stragglerPatience, cancel).Stop()
			}
			if !try.knowsSince.IsZero() && try.knowsSince.Before(knowsSince) {
				knowsSince = try.knowsSince
			}
		case <-waiting.Done():
		}
	}
	s.knowsSince.Store(&knowsSince)
	s.replica.Filled(s.isWarm.Load())
}

// Started is closed once the server has been filled, and is ready or out of time.
func (s *Set) Started() <-chan struct{} { return s.started }

func (s *Set) awaitStart(ctx context.Context) {
	const look = 10 * time.Millisecond
	defer close(s.started)
	for ctx.Err() == nil && time.Since(s.began) < fillPatience && s.unready() != nil {
		time.Sleep(look)
	}
}

// unready keeps whoever replaces the servers in turn from going on to the next too soon.
func (s *Set) unready() error {
	if kv := s.KV(); kv != nil {
		return kv.Unready()
	}
	return nil
}

func isChanging(status *messages.RaftStatus) bool { return status != nil && status.Problem != "" }
