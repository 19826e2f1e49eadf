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
// topics over and over. So a large delta is followed by a pause.
const (
	pausePerByte = 5 * time.Microsecond
	longestPause = time.Second
	// An urgent change waits no longer than this, so that a dead broker leaves within half a second.
	longestUrgentPause = 200 * time.Millisecond
	// A timer is not worth setting for less.
	shortestPause = 10 * time.Millisecond
)

// pause says until when urgent deltas are held back, and until when the others are.
type pause struct{ urgentUntil, othersUntil time.Time }

// pauseOver only wakes the actor.
type pauseOver struct{ kit.Internal }

// sendDeltas brings up to date each watch of the tables that has acknowledged its last event.
func (a *watchActor) sendDeltas(ctx actor.Context) {
	if len(a.ofTables) == 0 || time.Now().Before(a.pause.urgentUntil) {
		return
	}
	isPausing, bytes := time.Now().Before(a.pause.othersUntil), 0
	deltas := map[*routing.View]*update{} // Peers that keep up share one.
	for _, s := range a.ofTables {
		isReady := !s.needsState && len(s.unacknowledged) == 0
		if !isReady || s.tables == a.knownRoutes || isPausing && !a.knownRoutes.IsUrgentSince(s.tables) {
			continue
		}
		if deltas[s.tables] == nil {
			deltas[s.tables] = a.difference(s, messages.EventChange, s.tables, a.knownRoutes)
			bytes += deltas[s.tables].bytes
		}
		s.send(deltas[s.tables])
	}
	if length := min(time.Duration(bytes)*pausePerByte, longestPause); length >= shortestPause {
		now, urgentLength := time.Now(), min(length, longestUrgentPause)
		a.pause = pause{now.Add(urgentLength), now.Add(length)}
		kit.After(ctx, urgentLength, &pauseOver{})
		kit.After(ctx, length, &pauseOver{})
	}
}
