package cluster

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	"go.uber.org/zap"
)

// disk is the store as Raft uses it. It remembers whether the last write has failed, and shows
// whether one hangs.
type disk struct {
	raft.LogStore
	raft.StableStore
	log     *zap.Logger
	closed  context.Context // It ends when the member stops.
	writes  activity
	failure atomic.Pointer[error]
	// isAbandoned is set when the member stops while a term is still unwritten.
	isAbandoned atomic.Bool
}

var errAbandoned = errors.New("this member is stopping, and could not store its term")

func (d *disk) lastFailure() error {
	if err := d.failure.Load(); err != nil {
		return *err
	}
	return nil
}

func (d *disk) write(do func() error) error {
	defer d.writes.begin()()
	if d.isAbandoned.Load() {
		return errAbandoned
	}
	err := do()
	d.failure.Store(&err)
	return err
}

// SetUint64 never returns an error, since Raft panics if it cannot store a term, and would take the routes
// down with it. It waits for the disk instead, and to the others this member is frozen meanwhile.
//
// If the member stops first, Raft must be let go, and it then believes in a term that is not stored. That is
// safe only because Set and StoreLogs fail from then on, so it can neither vote nor accept an entry in that term.
func (d *disk) SetUint64(key []byte, value uint64) error {
	for attempt := 0; !d.isAbandoned.Load(); attempt++ {
		err := d.write(func() error { return d.StableStore.SetUint64(key, value) })
		if err == nil {
			break
		}
		if attempt == 0 {
			d.log.Error("cannot write Raft's log; this member takes no part until it can", zap.Error(err))
		}
		select {
		case <-time.After(time.Second):
		case <-d.closed.Done():
			d.isAbandoned.Store(true)
		}
	}
	return nil
}

// Set is how Raft stores a vote, before it casts it.
func (d *disk) Set(key, value []byte) error {
	return d.write(func() error { return d.StableStore.Set(key, value) })
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	return d.write(func() error { return d.LogStore.StoreLogs(entries) })
}

func (d *disk) DeleteRange(first, last uint64) error {
	return d.write(func() error { return d.LogStore.DeleteRange(first, last) })
}

// hangTime is how long a member's disk may hang before the member leaves the group to the others.
// With an election, they have taken over within 5 s.
const hangTime = 2500 * time.Millisecond

// activity counts calls that may hang.
type activity struct {
	begun, ended atomic.Int64
	// These two belong to the caller of hangs.
	lastEnded int64
	movedAt   time.Time
}

func (a *activity) begin() (end func()) {
	a.begun.Add(1)
	return func() { a.ended.Add(1) }
}

// hangs must be called often. It reports whether calls are under way, and none has ended for a long time.
func (a *activity) hangs(now time.Time) bool {
	if ended := a.ended.Load(); ended != a.lastEnded || ended == a.begun.Load() || a.movedAt.IsZero() {
		a.lastEnded, a.movedAt = ended, now
	}
	return now.Sub(a.movedAt) > hangTime
}
