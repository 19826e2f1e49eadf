package folder

import (
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

type saveDue struct{ kit.Internal }

// version tells one state that must be saved from another.
type version struct {
	revision uint64
	isCold   bool // Only the routes have it.
}

// snapshotActor saves another actor's published state, so that the owner never waits for
// the disk. It looks at intervals, and is no listener, so a stuck disk leaves nothing queued.
type snapshotActor struct {
	folder   *Folder
	version  func() version
	write    func(version) error
	counter  *Counter
	isOff    bool
	interval time.Duration
	refresh  time.Duration // If it is set, an unchanged state is saved this often.
	// The log says these when saves begin to fail, and to work again.
	failing, working string

	saved     version
	savedAt   time.Time
	isFailing bool
}

func (f *Folder) addActor(family *kit.Family, name string, a *snapshotActor) *snapshotActor {
	a.folder, a.saved, a.savedAt = f, a.version(), time.Now()
	family.Add(name, a, nil)
	return a
}

func (a *snapshotActor) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started:
		kit.After(ctx, a.interval, &saveDue{})
	case *saveDue:
		if a.isDue() {
			a.save()
		}
		kit.After(ctx, a.interval, &saveDue{})
	}
}

func (a *snapshotActor) isDue() bool {
	needsRefresh := a.refresh > 0 && time.Since(a.savedAt) > a.refresh-a.interval
	return a.version() != a.saved || needsRefresh
}

func (a *snapshotActor) save() {
	if a.isOff || !a.folder.keepsSnapshots() {
		return
	}
	current := a.version() // The state that is written is no older than this.
	err := a.counter.measure(func() error { return a.write(current) })
	switch {
	case err == nil:
		a.saved, a.savedAt = current, time.Now()
		if a.isFailing {
			a.folder.log.Info(a.working)
		}
	case !a.isFailing:
		a.folder.log.Warn(a.failing, zap.Error(err))
	}
	a.isFailing = err != nil
}

// saveLast logs a failure even if earlier saves have failed too.
func (a *snapshotActor) saveLast(failing string) {
	a.failing, a.isFailing = failing, false
	a.save()
}

// Counter counts the attempts to write one kind of snapshot.
type Counter struct {
	Attempts, Failures atomic.Uint64
	Nanoseconds        atomic.Int64
	last               atomic.Pointer[attempt]
}

type attempt struct {
	at  time.Time
	err error
}

// recentFailure forgets a failure after a minute, since nothing repeats a KV write that was refused.
func (c *Counter) recentFailure() error {
	if last := c.last.Load(); last != nil && time.Since(last.at) < time.Minute {
		return last.err
	}
	return nil
}

func (c *Counter) measure(save func() error) error {
	start := time.Now()
	err := save()
	c.Nanoseconds.Add(int64(time.Since(start)))
	c.Attempts.Add(1)
	c.last.Store(&attempt{time.Now(), err})
	if err != nil {
		c.Failures.Add(1)
	}
	return err
}
