// Package snapshots is the SnapshotActor, which saves another actor's published
// state, so that its owner never waits for the disk. It looks at intervals, and is no
// listener, so that a stuck disk leaves nothing queued.
package snapshots

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

// Job is what one SnapshotActor saves, and when.
type Job[V any] struct {
	State    kit.Reader[V]
	Revision func(*V) uint64
	Save     func(*V) error
	Interval time.Duration
	// Refresh, if set, is how often an unchanged snapshot is rewritten.
	Refresh time.Duration
	// What the log says when saves begin to fail, and to work again.
	Failing, Working string
}

type saveDue struct{ kit.Internal }

type snapshotActor[V any] struct {
	Job[V]
	log *zap.Logger

	savedRevision uint64
	savedAt       time.Time
	isFailing     bool
}

// Add adds a SnapshotActor to a family.
func Add[V any](family *kit.Family, name string, job Job[V]) {
	family.Add(name, &snapshotActor[V]{Job: job, log: family.Log, savedRevision: job.Revision(job.State.Load()), savedAt: time.Now()}, nil)
}

func (a *snapshotActor[V]) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		kit.After(ctx, a.Interval, &saveDue{})
	case *saveDue:
		a.saveIfDue()
		kit.After(ctx, a.Interval, &saveDue{})
	}
}

func (a *snapshotActor[V]) saveIfDue() {
	view := a.State.Load()
	if a.Revision(view) == a.savedRevision && (a.Refresh == 0 || time.Since(a.savedAt) <= a.Refresh-a.Interval) {
		return
	}
	err := a.Save(view)
	switch {
	case err != nil && !a.isFailing:
		a.log.Warn(a.Failing, zap.Error(err))
	case err == nil && a.isFailing:
		a.log.Info(a.Working)
	}
	if a.isFailing = err != nil; !a.isFailing {
		a.savedRevision, a.savedAt = a.Revision(view), time.Now()
	}
}
