//go:build unix

package persistence

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/persistence/properties"
)

func accessOf(t *testing.T, path string) string {
	t.Helper()
	info, err := os.Stat(path)
	require.NoError(t, err)
	owner := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d %o", owner.Uid, owner.Gid, info.Mode().Perm())
}

func TestAReplacedFileKeepsItsOwnerAndMode(t *testing.T) {
	store, javaFile := open(t)
	for path, replace := range map[string]func() error{
		store.path(kvName): func() error { return store.SaveKV(KV{}) },
		javaFile:           func() error { return WriteJavaKV(javaFile, KV{}) },
		javaFile + ".conf": func() error { return properties.Update(javaFile+".conf", map[string]string{"k": "v"}) },
	} {
		require.NoError(t, os.WriteFile(path, nil, 0o600))
		require.NoError(t, os.Chmod(path, 0o664))
		if os.Geteuid() == 0 {
			require.NoError(t, os.Chown(path, 3000, 3001))
		}
		before := accessOf(t, path)
		require.NoError(t, replace())
		require.Equal(t, before, accessOf(t, path), path)
	}
}

func TestRootLeavesNewFilesToTheFoldersOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	home := t.TempDir()
	require.NoError(t, os.Chown(home, 3000, 3001))
	javaFile, backup := filepath.Join(home, "namesrv", "kvConfig.json"), filepath.Join(home, "backup.json")
	use(t, javaFile, KV{}, KV{})
	require.NoError(t, ExportKV(javaFile, javaFile))
	require.NoError(t, ExportKV(javaFile, backup))

	require.Regexp(t, "^3000:3001 7", accessOf(t, filepath.Dir(javaFile)))
	for _, name := range []string{kvName, lockName, ownerName, "kvConfig.json"} {
		require.Equal(t, "3000:3001 600", accessOf(t, filepath.Join(home, "namesrv", name)), name)
	}
	require.Regexp(t, `^0:\d+ 600`, accessOf(t, backup), "it is not in the data folder")

	volume := t.TempDir() // As fsGroup leaves it.
	require.NoError(t, os.Chown(volume, 0, 3001))
	require.NoError(t, os.Chmod(volume, 0o775))
	use(t, filepath.Join(volume, "kvConfig.json"), KV{}, KV{})
	require.Equal(t, "0:3001 660", accessOf(t, filepath.Join(volume, kvName)))
}
