package route

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
)

const (
	snapshotCheckInterval  = 2 * time.Second
	longestSnapshotRefresh = time.Minute
)

type saveDue struct{ owner.Internal }

// snapshotActor saves the published View, so that the RouteActor never waits
// for the disk. It looks at intervals, and is no Listener, so that a stuck disk
// leaves nothing queued.
type snapshotActor struct {
	routes owner.Reader[routing.View]
	save   func(*routing.View) error
	log    *zap.Logger
	// An unchanged snapshot is rewritten this often, since after a crash its age
	// must tell how long the server was down.
	refresh time.Duration

	savedRevision uint64
	savedAt       time.Time
	failing       bool
}

// AddSnapshots adds the SnapshotActor to a family. It keeps the snapshot's age
// within a tenth of maxAge.
func AddSnapshots(family *owner.Family, routes owner.Reader[routing.View], maxAge time.Duration, save func(*routing.View) error) {
	family.Add("snapshot", &snapshotActor{
		routes: routes, save: save, log: family.Log, refresh: min(maxAge/10, longestSnapshotRefresh),
		savedRevision: routes.Load().Revision(), savedAt: time.Now(),
	}, nil)
}

func (a *snapshotActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		owner.After(ctx, a.interval(), &saveDue{})
	case *saveDue:
		a.saveIfDue()
		owner.After(ctx, a.interval(), &saveDue{})
	}
}

func (a *snapshotActor) interval() time.Duration { return min(snapshotCheckInterval, a.refresh) }

func (a *snapshotActor) saveIfDue() {
	view := a.routes.Load()
	if view.Revision() == a.savedRevision && time.Since(a.savedAt) <= a.refresh-a.interval() {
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
