package cluster

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/raft"
)

// newGroupID returns an id that is random, or that shows which group the new one replaces. Such an id
// has the same origin as that group's, a dot, and a higher number. The number is the time, so that
// of two recoveries from one group the later counts.
func newGroupID(replaced string, now time.Time) string {
	if replaced == "" {
		return rand.Text()[:12]
	}
	origin, generation := splitGroupID(replaced)
	return fmt.Sprintf("%s.%d", origin, max(now.UnixMilli(), generation+1))
}

func splitGroupID(id string) (origin string, generation int64) {
	origin, number, _ := strings.Cut(id, ".")
	generation, _ = strconv.ParseInt(number, 10, 64) // A group that replaces none has no number.
	return origin, generation
}

// succeeds reports whether the group with the first id has replaced the one with the second.
func succeeds(id, former string) bool {
	origin, generation := splitGroupID(id)
	formerOrigin, formerGeneration := splitGroupID(former)
	return origin == formerOrigin && generation > formerGeneration
}

// detach makes a stopped member the only one of a new group, which has its whole log
// and then lastEntry.
func detach(member, logPath string, lastEntry []byte) (err error) {
	store, err := openStore(logPath)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.db.Close()) }()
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
	alone := raft.Configuration{Servers: []raft.Server{voter(member)}}
	// The new id is stored first, so that no former member is heard again.
	if err := store.setText(groupKey, newGroupID(store.text(groupKey), time.Now())); err != nil {
		return err
	}
	if err := store.setStandDown(standDown{}); err != nil {
		return err
	}
	return store.StoreLogs([]*raft.Log{
		{Index: last.Index + 1, Term: last.Term, Type: raft.LogConfiguration, Data: raft.EncodeConfiguration(alone)},
		{Index: last.Index + 2, Term: last.Term, Type: raft.LogCommand, Data: lastEntry},
	})
}
