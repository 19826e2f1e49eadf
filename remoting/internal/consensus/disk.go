package consensus

import (
	"context"
	"errors"
	"fmt"
	"runtime"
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
	closed  context.Context
	failure atomic.Pointer[error]
}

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

func (d *disk) StoreLogs(entries []*raft.Log) error { return d.note(d.LogStore.StoreLogs(entries)) }

// SetUint64 never fails to store a term, since Raft would panic and take the routes down
// with it. It waits for the disk, and to the others this member is frozen meanwhile.
func (d *disk) SetUint64(key []byte, value uint64) error {
	err := d.note(d.StableStore.SetUint64(key, value))
	if err != nil {
		d.log.Error("cannot write Raft's log; this member takes no part until it can", zap.Error(err))
	}
	for ; err != nil; err = d.note(d.StableStore.SetUint64(key, value)) {
		select {
		case <-time.After(time.Second):
		case <-d.closed.Done():
			runtime.Goexit() // The caller is one of Raft's goroutines, and must not go on as if it had the term.
		}
	}
	return nil
}
