package route

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
)

const (
	snapshotCheckInterval = 2 * time.Second
	// An unchanged snapshot is rewritten, since its age tells the next start
	// how long the server was down.
	snapshotRefreshInterval = time.Minute
)

type saveDue struct{ owner.Internal }

// snapshotActor saves the published View, so that the RouteActor never waits
// for the disk. It looks at intervals, and is no Listener, so that a stuck disk
// leaves nothing queued.
type snapshotActor struct {
	routes owner.Reader[routing.View]
	save   func(*routing.View) error
	log    *zap.Logger

	savedRevision uint64
	savedAt       time.Time
	failing       bool
}

// AddSnapshots adds the SnapshotActor to a family.
func AddSnapshots(family *owner.Family, routes owner.Reader[routing.View], save func(*routing.View) error) {
	family.Add("snapshot", &snapshotActor{routes: routes, save: save, log: family.Log, savedAt: time.Now()}, nil)
}

func (a *snapshotActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, *saveDue:
		a.saveIfDue()
		owner.After(ctx, snapshotCheckInterval, &saveDue{})
	}
}

func (a *snapshotActor) saveIfDue() {
	view := a.routes.Load()
	if view.Revision() == a.savedRevision && time.Since(a.savedAt) <= snapshotRefreshInterval-snapshotCheckInterval {
		return
	}
	err := a.save(view)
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
