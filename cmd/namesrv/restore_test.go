package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func TestARestoreThatStopsHalfwayIsSeenAndCanBeFinished(t *testing.T) {
	t.Parallel()
	const keys = 200
	from, file := namesrvtest.Start(t), filepath.Join(t.TempDir(), "backup")
	for i := range keys {
		require.NoError(t, from.PutKV(t.Context(), "n", fmt.Sprint(i), strings.Repeat("v", 1000)))
	}
	output, err := command("backup", file, "-n", from.Addr)
	require.NoError(t, err, output)

	s := newSet(t, 1, "--maxKvBytes", "100000", "--maxKvValueBytes", "2000").start()
	to := s.members[0]
	requireFailure := func(want string, args ...string) {
		output, err := command(append(args, "-n", to.addr)...)
		require.Error(t, err, output)
		require.Contains(t, output, want)
	}
	requireFailure("run the same command again", "restore", file)
	requireFailure("restore-unfinished", "health")
	requireFailure("a restore has not finished", "backup", file, "--from", to.addr)

	to.kill()
	s.flags = nil
	to.start()
	require.NoError(t, to.PutKV(t.Context(), "n", "0", "changed meanwhile"))
	requireFailure("the set is not empty", "restore", file)
	require.NoError(t, to.DeleteKV(t.Context(), "n", "0"))
	require.NoError(t, to.PutKV(t.Context(), "n", "added meanwhile", "v"))
	for _, args := range [][]string{{"restore", file}, {"health"}} {
		output, err = command(append(args, "-n", to.addr)...)
		require.NoError(t, err, output)
	}
	values, err := to.ListKV(t.Context(), "n")
	require.NoError(t, err)
	require.Len(t, values, keys+1)

	// This set has lost its KV, and an application has written to it since.
	emptied := namesrvtest.Start(t)
	require.NoError(t, emptied.PutKV(t.Context(), "n", "0", "v"))
	output, err = command("backup", file, "-n", emptied.Addr)
	require.Error(t, err, output)
	require.Contains(t, output, "has 199 KV keys that this backup would lack")
}

func TestARestoreRewritesKVOnlyAFewTimes(t *testing.T) {
	t.Parallel()
	want, keys := map[string]string{}, 20_000
	for i := range keys {
		want[fmt.Sprint("key", i)] = "value"
	}
	dir, file := t.TempDir(), filepath.Join(t.TempDir(), "backup")
	require.NoError(t, persistence.WriteJavaKV(filepath.Join(dir, "kvConfig.json"), persistence.KV{"n": want}))
	succeed(t, "backup", file, "-n", startServer(t, dir).addr)

	to := namesrvtest.Start(t, func(s *messages.Settings) { s.KVConfigPath = filepath.Join(t.TempDir(), "kv.json") })
	succeed(t, "restore", file, "-n", to.Addr, "--timeout", "1m")
	require.EqualValues(t, 3, to.Stats().KVSnapshots.Attempts, "the mark, the keys, and the mark's removal")

	// The keys also reach a set, and a server that takes no long request.
	replicated := newSet(t, 3, "--replicateKv").start().awaitWhole().members[0]
	limited := namesrvtest.Start(t, func(s *messages.Settings) { s.MaxFrameBytes, s.MaxKVValueBytes = 64<<10, 1<<10 })
	targets := map[string]messages.API{to.Addr: to.API, replicated.addr: replicated.API, limited.Addr: limited.API}
	for addr, api := range targets {
		succeed(t, "restore", file, "-n", addr, "--timeout", "1m")
		values, err := api.ListKV(t.Context(), "n")
		require.NoError(t, err)
		require.Equal(t, want, values)
	}
}

func TestABackupNeverAltersAValue(t *testing.T) {
	t.Parallel()
	from := namesrvtest.Start(t)
	require.NoError(t, from.PutKV(t.Context(), messages.OrderNamespace, "k", "\xff"))
	output, err := command("backup", filepath.Join(t.TempDir(), "backup"), "-n", from.Addr)
	require.Error(t, err, output)
	require.Contains(t, output, "is not UTF-8")
}

func TestARestoreBringsBackEmptyNamespaces(t *testing.T) {
	t.Parallel()
	from, to, file := namesrvtest.Start(t), namesrvtest.Start(t), filepath.Join(t.TempDir(), "backup")
	names := []string{"n", messages.OrderNamespace}
	for _, name := range names {
		require.NoError(t, from.PutKV(t.Context(), name, "k", "a:1"))
		require.NoError(t, from.DeleteKV(t.Context(), name, "k"))
	}
	output, err := command("backup", file, "-n", from.Addr)
	require.NoError(t, err, output)
	for _, want := range []string{"restored 0 KV keys", "KV was as in the backup already"} {
		output, err = command("restore", file, "-n", to.Addr)
		require.NoError(t, err, output)
		require.Contains(t, output, want)
	}
	for _, name := range names {
		values, err := to.ListKV(t.Context(), name)
		require.NoError(t, err)
		require.Empty(t, values)
	}
}

func TestABackupNeverLeavesOutAControllerUnasked(t *testing.T) {
	t.Parallel()
	for role, want := range map[string]string{"read": "it is unknown whether", "admin": "was elected by a controller"} {
		accessFile, file := filepath.Join(t.TempDir(), "access"), filepath.Join(t.TempDir(), "backup")
		require.NoError(t, os.WriteFile(accessFile, []byte("anonymous="+role+"\n"), 0o600))
		from := namesrvtest.Start(t, func(s *messages.Settings) { s.AccessFile = accessFile })
		elected := masterOf("1")
		elected.Version.StateVersion = 3
		_, err := from.RegisterBroker(t.Context(), elected)
		require.NoError(t, err)

		output, err := command("backup", file, "-n", from.Addr)
		require.Error(t, err, output)
		require.Contains(t, output, want)
		require.NoFileExists(t, file)
		output, err = command("backup", file, "--only", "kv", "-n", from.Addr)
		require.NoError(t, err, output)
	}
}
