package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestAWriteThatReachesTheLeaderLateUndoesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a write to time out")
	}
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	leader := s.leader()
	follower := s.without(leader)[0]
	lastIndex := func() uint64 {
		status, err := leader.GetStatus(t.Context())
		require.NoError(t, err)
		return status.KV.LastIndex
	}
	// The test gets the token itself, so that it is the write that the cable holds back.
	late := &messages.PutKV{Namespace: "n", Key: "k", Value: "old", Token: messages.AskForToken}
	_, err := follower.Ask(t.Context(), late)
	require.ErrorIs(t, err, messages.ErrNeedsToken)
	late.Token = err.Error()

	follower.cables[leader].isCut.Store(true)
	_, err = follower.Ask(t.Context(), late)
	require.ErrorContains(t, err, "the outcome is unknown")
	leader.put("k", "new")
	before := lastIndex()
	follower.cables[leader].isCut.Store(false)
	s.await("the late entry", func() bool { return lastIndex() > before })
	leader.put("to catch up", "")
	require.Equal(t, "new", leader.kv()["k"])
}

func TestAnImportDoesNotTrustAServerThatIsBehind(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	leader := s.leader()
	follower := s.without(leader)[0]
	file := filepath.Join(t.TempDir(), "kv.json")
	require.NoError(t, os.WriteFile(file, []byte(`{"configTable":{"n":{"k":"imported"}}}`), 0o600))
	follower.put("k", "imported")
	follower.isolate(true)
	leader.put("k", "other")

	output, err := command("kv", "import", "-n", follower.addr, file)
	require.Error(t, err, output)

	follower.isolate(false)
	s.await("an import that succeeds", func() bool {
		_, err := command("kv", "import", "-n", follower.addr, file)
		return err == nil
	})
	require.Equal(t, "imported", follower.kv()["k"])
}
