package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func newStore(t *testing.T, entries int, data []byte) (s *store, path string) {
	path = filepath.Join(t.TempDir(), "log.db")
	s, err := openStore(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.db.Close() })
	var logs []*raft.Log
	for i := range uint64(entries) {
		logs = append(logs, &raft.Log{Index: i + 1, Term: 2, Data: data})
	}
	require.NoError(t, s.StoreLogs(logs))
	return s, path
}

func TestALogThatWasOnceLargeShrinksWhenItIsOpened(t *testing.T) {
	data := make([]byte, 1<<20)
	s, path := newStore(t, 80, data)
	require.NoError(t, s.SetUint64([]byte("term"), 7))
	require.NoError(t, s.DeleteRange(1, 78))
	require.NoError(t, s.DeleteRange(80, 90))
	counted := []int64{s.entries.Load(), s.bytes.Load()}
	require.NoError(t, s.db.Close())

	s, err := openStore(path)
	require.NoError(t, err)
	defer s.db.Close()
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Less(t, info.Size(), int64(8<<20))
	require.Equal(t, []int64{1, s.bytes.Load()}, counted)
	var entry raft.Log
	require.NoError(t, s.GetLog(79, &entry))
	require.Equal(t, data, entry.Data)
	require.ErrorIs(t, s.GetLog(78, &entry), raft.ErrLogNotFound)
	term, err := s.GetUint64([]byte("term"))
	require.NoError(t, err)
	require.EqualValues(t, 7, term)
}

func TestALeadersEntriesAreHeldAgainstThoseThatHaveBeenApplied(t *testing.T) {
	// Entries 1 to 5 are in a snapshot, 6 to 8 have been applied too, and all have term 2.
	const applied = 8
	s, _ := newStore(t, 9, []byte("ours"))
	require.NoError(t, s.DeleteRange(1, 5))
	snapshots := raft.NewInmemSnapshotStore()
	_, err := snapshots.Create(1, 5, 2, raft.Configuration{}, 1, nil)
	require.NoError(t, err)
	send := func(first, last, term uint64, data string) (*raft.AppendEntriesRequest, bool) {
		request := &raft.AppendEntriesRequest{PrevLogEntry: first - 1, PrevLogTerm: 2, LeaderCommitIndex: 20}
		for index := first; index <= last; index++ {
			request.Entries = append(request.Entries, &raft.Log{Index: index, Term: term, Data: []byte(data)})
		}
		return request, history{s, snapshots}.dropApplied(request, applied)
	}

	rest, isConsistent := send(3, 9, 2, "ours")
	require.True(t, isConsistent)
	require.Equal(t, &raft.AppendEntriesRequest{
		Entries: []*raft.Log{{Index: 9, Term: 2, Data: []byte("ours")}}, LeaderCommitIndex: 9,
	}, rest)
	rest, _ = send(6, 7, 2, "ours")
	require.EqualValues(t, 7, rest.LeaderCommitIndex, "our entry 9 has not been compared")

	_, isConsistent = send(7, 7, 3, "ours")
	require.False(t, isConsistent, "another term")
	_, isConsistent = send(7, 7, 2, "theirs")
	require.False(t, isConsistent, "the leader itself has been put back, within its term")
	_, isConsistent = send(3, 3, 3, "ours")
	require.False(t, isConsistent, "a later term than the snapshot's")
	_, isConsistent = send(3, 3, 1, "ours")
	require.True(t, isConsistent, "an earlier one")
}

// Every later release must read testdata/stood-down.1.db as it is. Never rewrite it.
func TestAStoreRemembersWhyItsMemberHasStoodDown(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	s, err := openStore(filepath.Join(dir, "stood-down.1.db"))
	require.NoError(t, err)
	defer s.db.Close()
	require.Equal(t, standDown{successorAt: "127.0.0.1:31001"}, s.standDown())
	require.Equal(t, "S7VDNJGOM2VR", s.text(groupKey))
}
