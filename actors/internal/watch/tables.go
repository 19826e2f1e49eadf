package watch

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// A peer needs only the latest tables, and not each step on the way to them. So it has one delta in
// flight at most, and the next covers all that has changed meanwhile. It therefore never lags, which
// would end its link just when a whole fleet is changing.

// A delta costs both ends time in proportion to its size, and a fleet that joins changes the same
// topics over and over. So a large delta is followed by a pause, which is short enough for a dead
// broker to leave within half a second.
const (
	pausePerByte = 2 * time.Microsecond
	longestPause = 250 * time.Millisecond
	// A timer is not worth setting for less.
	shortestPause = 5 * time.Millisecond
)

type pauseOver struct{ kit.Internal }

// sendDeltas brings up to date each watch of the tables that has acknowledged its last event.
func (a *watchActor) sendDeltas(ctx actor.Context) {
	if a.isPausing {
		return
	}
	var pause time.Duration
	deltas := map[*routing.View]*update{} // Peers that keep up share one.
	for _, s := range a.ofTables {
		if s.tables == a.knownRoutes || s.needsState || len(s.unacknowledged) > 0 {
			continue
		}
		if deltas[s.tables] == nil {
			deltas[s.tables] = a.difference(s, messages.EventChange, s.tables, a.knownRoutes)
			pause += time.Duration(deltas[s.tables].bytes) * pausePerByte
		}
		s.send(deltas[s.tables])
	}
	if pause >= shortestPause {
		a.isPausing = true
		kit.After(ctx, min(pause, longestPause), &pauseOver{})
	}
}
