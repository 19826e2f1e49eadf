package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
)

const (
	snapshotCheckInterval = 2 * time.Second
	// An unchanged snapshot is rewritten, since its age tells the next start
	// how long the server was down.
	snapshotRefreshInterval = time.Minute
)

// snapshotActor saves the published View, so that the RouteActor never waits
// for the disk.
type snapshotActor struct {
	*core
	savedRevision uint64
	savedAt       time.Time
	failing       bool
}

func newSnapshotActor(c *core) *snapshotActor {
	return &snapshotActor{core: c, savedAt: time.Now()}
}

func (a *snapshotActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, *tick:
		a.saveIfDue()
		a.sendAfter(snapshotCheckInterval, ctx.Self(), &tick{})
	}
}

func (a *snapshotActor) saveIfDue() {
	view := a.routes.Load()
	if view.Revision() == a.savedRevision && time.Since(a.savedAt) <= snapshotRefreshInterval-snapshotCheckInterval {
		return
	}
	err := a.saveRoutes(view)
	switch {
	case err != nil && !a.failing:
		a.log.Warn("cannot save the routes; serving goes on, but a restart may be cold", zap.Error(err))
	case err == nil && a.failing:
		a.log.Info("the routes are being saved again")
	}
	if a.failing = err != nil; !a.failing {
		a.savedRevision, a.savedAt = view.Revision(), time.Now()
	}
}
