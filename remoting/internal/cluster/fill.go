package cluster

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

const (
	// fillTimeout is a little less than the 3 s for which RocketMQ's clients wait.
	fillTimeout = 2800 * time.Millisecond
	// One peer that is serving has all the routes, so the others get only this long.
	stragglerTimeout = 200 * time.Millisecond
	startInterval    = 10 * time.Millisecond
)

type (
	// tried is what came of a link's first attempt.
	tried struct {
		kit.Internal
		of         *Set
		addr       string
		isServing  bool // The peer has given us its routes, and was neither cold nor starting.
		knowsSince time.Time
	}
	startCheck struct {
		kit.Internal
		of *Set
	}
)

// fillResult is what the peers have given a server at its start.
type fillResult struct {
	// knowsSince is the server's start, or that of a peer which has known the brokers for longer.
	knowsSince time.Time
}

// filling is the actor's state while the server holds its clients back for its peers.
type filling struct {
	published           kit.Writer[fillResult]
	result              fillResult
	triedPeers          map[string]bool
	deadline            time.Time
	isFilled, isStarted bool
}

// Filled is closed once the server may answer its clients.
func (s *Set) Filled() <-chan struct{} { return s.filled }

// Started is closed once the server has been filled, and is ready or out of time.
func (s *Set) Started() <-chan struct{} { return s.started }

func (a *setActor) beginFill() {
	s := a.set
	a.filling = filling{
		result:     fillResult{knowsSince: s.began},
		triedPeers: map[string]bool{}, deadline: s.began.Add(fillTimeout),
	}
	a.published, s.fill = kit.NewState(new(a.result))
	a.self.Offer(&startCheck{of: s})
}

func (a *setActor) receiveWhileStarting(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *tried:
		if message.of == a.set && !a.isFilled {
			a.noteTry(message)
		}
	case *startCheck:
		if message.of == a.set && !a.checkStart() {
			kit.After(ctx, startInterval, message)
		}
	}
}

func (a *setActor) noteTry(try *tried) {
	a.triedPeers[try.addr] = true
	if soon := time.Now().Add(stragglerTimeout); try.isServing && soon.Before(a.deadline) {
		a.deadline = soon
	}
	if !try.knowsSince.IsZero() && try.knowsSince.Before(a.result.knowsSince) {
		a.result.knowsSince = try.knowsSince
	}
	a.checkStart()
}

// checkStart reports whether the start is over.
func (a *setActor) checkStart() bool {
	s := a.set
	if len(a.triedPeers) == len(s.peers) || time.Now().After(a.deadline) {
		a.endFill()
	}
	isReady := s.kv == nil || s.kv.view.Load().unready == nil
	if a.isFilled && (isReady || time.Since(s.began) > fillTimeout) {
		a.endStart()
	}
	return a.isStarted
}

func (a *setActor) endFill() {
	if !a.isFilled {
		a.isFilled = true
		a.published.Publish(new(a.result))
		a.set.replica.Filled()
		close(a.set.filled)
	}
}

func (a *setActor) endStart() {
	if a.isStarted {
		return
	}
	a.isStarted = true
	if s := a.set; s.kv != nil && len(s.kv.view.Load().survey.others) == 1 {
		s.log.Warn("replicateKv has only two servers, so losing either stops KV writes; list three")
	}
	close(a.set.started)
}
