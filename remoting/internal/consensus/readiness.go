package consensus

import (
	"sync/atomic"
	"time"
)

// By this time a starting server has heard from the others, and a leader has removed
// the member that a new one replaces. What remains is not a matter of waiting.
const settlingTime = 5 * time.Second

type readiness struct {
	started     time.Time
	votingSince atomic.Pointer[time.Time]
	wasReady    atomic.Bool
}

// IsReady is false from the start until the group could spare another server, so that
// whoever replaces them in turn does not go on too soon. Without a majority there is
// nothing to wait for, and the routes must be served.
func (g *Group) IsReady(hasCaughtUp bool) bool {
	r := &g.readiness
	if r.wasReady.Load() {
		return true
	}
	switch s := g.survey(); {
	case !s.hasMajority():
		r.wasReady.Store(time.Since(r.started) > settlingTime)
		return true
	case hasCaughtUp && s.isVoter(s.self):
		r.votingSince.CompareAndSwap(nil, new(time.Now()))
		r.wasReady.Store(!s.hasUnlisted() || time.Since(*r.votingSince.Load()) > settlingTime)
	}
	return r.wasReady.Load()
}
