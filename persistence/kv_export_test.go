package persistence

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAReturnFromJavasServerKeepsItsWrites(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kvConfig.json")
	kvWith := func(value string) KV { return KV{"n": {"k": value}} }
	// run starts a server, which must have one value, and then writes any others.
	run := func(want string, writes ...string) {
		t.Helper()
		store, err := Open(path)
		require.NoError(t, err)
		defer store.Close()
		kv, _, err := store.LoadKV()
		require.NoError(t, err)
		require.Equal(t, want, kv["n"]["k"])
		for _, value := range writes {
			require.NoError(t, store.SaveKV(kvWith(value)))
		}
	}
	run("", "ours")
	require.NoError(t, ExportKV(path, path))
	require.NoError(t, WriteJavaKV(path, kvWith("Java's")))
	run("Java's")
	run("Java's", "ours again")
	run("ours again")

	// A write of ours since the export is never given up for the file.
	require.NoError(t, ExportKV(path, path))
	run("ours again", "the latest")
	require.NoError(t, WriteJavaKV(path, kvWith("old")))
	run("the latest")

	// A copy from before the export that is put back is not taken for Java's work.
	require.NoError(t, ExportKV(path, path))
	require.NoError(t, WriteJavaKV(path, kvWith("old")))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	run("the latest")

	// Nor does an export to another place let the file count, or a file that Java has left empty.
	require.NoError(t, ExportKV(path, path+".copy"))
	run("the latest")
	require.NoError(t, ExportKV(path, path))
	require.NoError(t, os.WriteFile(path, nil, 0o600))
	run("the latest")
}

func TestOurOwnExportIsNotTakenForNewerData(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kvConfig.json")
	store, err := Open(path)
	require.NoError(t, err)
	defer store.Close()
	require.NoError(t, store.SaveKV(KV{"n": {"k": "v"}}))
	require.NoError(t, ExportKV(path, path))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Hour)))
	_, source, err := store.LoadKV()
	require.NoError(t, err)
	require.Equal(t, FromSnapshot, source)
}
