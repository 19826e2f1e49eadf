package consensus

import (
	"errors"
	"io"
	"path/filepath"

	"github.com/hashicorp/raft"
)

// Detach makes a stopped member the only one of a new group, which has its whole log
// and then lastEntry.
func Detach(member, logPath string, lastEntry []byte) error {
	return catchDamage(logPath, func() error { return detach(member, logPath, lastEntry) })
}

func detach(member, logPath string, lastEntry []byte) (err error) {
	store, err := openStore(logPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	snapshots, err := raft.NewFileSnapshotStore(filepath.Dir(logPath), 1, io.Discard)
	if err != nil {
		return err
	}
	var last raft.Log
	if last.Index, err = store.LastIndex(); err == nil && last.Index > 0 {
		err = store.GetLog(last.Index, &last)
	}
	stored, listErr := snapshots.List()
	if err = errors.Join(err, listErr); err != nil {
		return err
	}
	if len(stored) > 0 && stored[0].Index > last.Index {
		last = raft.Log{Index: stored[0].Index, Term: stored[0].Term}
	}
	if last.Index == 0 {
		return errors.New("its log is empty")
	}
	self := raft.Server{ID: raft.ServerID(member), Address: raft.ServerAddress(member)}
	alone := raft.Configuration{Servers: []raft.Server{self}}
	// The new id is stored first, so that no former member is heard again.
	if err := store.Set([]byte(groupKey), []byte(newGroupID())); err != nil {
		return err
	}
	return store.StoreLogs([]*raft.Log{
		{Index: last.Index + 1, Term: last.Term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(alone)},
		{Index: last.Index + 2, Term: last.Term, Type: raft.LogCommand, Data: lastEntry},
	})
}
