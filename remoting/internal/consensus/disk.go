package consensus

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.uber.org/zap"
)

func openStore(path string) (*raftboltdb.BoltStore, error) {
	store, err := raftboltdb.New(raftboltdb.Options{Path: path, BoltOptions: &bbolt.Options{Timeout: callTimeout}})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("%s is in use by another server", path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open %s: %w", path, err)
	}
	return store, nil
}

// ErrDamaged is wrapped by the error for a log that has been cut, or has lost its snapshot.
var ErrDamaged = errors.New("is damaged, or has lost its snapshot")

// catchDamage runs the first reads of a store. Bolt and Raft panic on one that is damaged.
func catchDamage(path string, read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // Bolt maps the file, and reads beyond a cut.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%s %w (%v)", path, ErrDamaged, cause)
		}
	}()
	return read()
}

// disk is the store as Raft uses it. It remembers whether the last write has failed.
type disk struct {
	raft.LogStore
	raft.StableStore
	log     *zap.Logger
	closed  context.Context // It ends when the member stops.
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

func (d *disk) note(err error) error {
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
		err := d.note(d.StableStore.SetUint64(key, value))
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
	if d.isAbandoned.Load() {
		return errAbandoned
	}
	return d.StableStore.Set(key, value)
}

func (d *disk) StoreLog(entry *raft.Log) error { return d.StoreLogs([]*raft.Log{entry}) }

func (d *disk) StoreLogs(entries []*raft.Log) error {
	if d.isAbandoned.Load() {
		return errAbandoned
	}
	return d.note(d.LogStore.StoreLogs(entries))
}
