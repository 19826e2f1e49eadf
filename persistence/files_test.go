package persistence

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func requireStored(t *testing.T, javaFile string, want KV) {
	t.Helper()
	kv, err := ReadKV(javaFile)
	require.NoError(t, err)
	require.Equal(t, want, kv)
}

// use opens a file's state, requires it to be old, and leaves it as next.
func use(t *testing.T, javaFile string, old, next KV) {
	t.Helper()
	store, err := Open(javaFile)
	require.NoError(t, err)
	kv, _, err := store.LoadKV()
	require.NoError(t, err)
	require.Equal(t, old, kv)
	require.NoError(t, store.SaveKV(next))
	require.NoError(t, store.Close())
}

func TestStateBelongsToTheFile(t *testing.T) {
	for _, names := range [][2]string{
		{"kv-a.json", "kv-b.json"}, {"kvConfig.json", "kv-b.json"}, {"kv-a.json", "kvConfig.json"},
	} {
		dir := t.TempDir()
		a, b := filepath.Join(dir, names[0]), filepath.Join(dir, names[1])
		require.NoError(t, WriteJavaKV(b, KV{"java": {}}))
		use(t, a, KV{}, KV{"a": {}})
		requireStored(t, b, KV{"java": {}})
		use(t, b, KV{"java": {}}, KV{"b": {}})
		require.NoError(t, os.Remove(filepath.Join(dir, ownerName)))
		use(t, b, KV{"b": {}}, KV{"b": {}})
		use(t, a, KV{"a": {}}, KV{"a": {}})
	}
}

func TestAWarningAboutTheOwnerSaysHowToCorrectIt(t *testing.T) {
	dir := t.TempDir()
	a, b, owner := filepath.Join(dir, "a.json"), filepath.Join(dir, "b.json"), filepath.Join(dir, ownerName)
	doubt := func(javaFile string) string {
		store, err := OpenReadOnly(javaFile, os.ErrPermission)
		require.NoError(t, err)
		return store.Doubt()
	}
	use(t, a, KV{}, KV{"a": {}})
	require.Empty(t, doubt(a))
	require.Contains(t, doubt(b), "belongs to a.json")

	require.NoError(t, os.Remove(owner)) // As an older release leaves the folder.
	require.NoError(t, WriteJavaKV(a, KV{}))
	require.Empty(t, doubt(a))
	require.Contains(t, doubt(b), "if that came from a.json")
	use(t, b, KV{"a": {}}, KV{"a": {}})
	use(t, a, KV{}, KV{})
	require.NoError(t, os.WriteFile(owner, []byte("\ufeff"+ownerHeader+"\r\na.json \r\n"), 0o600))
	requireStored(t, a, KV{"a": {}})
}

func TestEachFileHasItsOwnLock(t *testing.T) {
	_, javaFile := open(t)
	_, err := Open(javaFile)
	require.ErrorIs(t, err, ErrInUse)
	use(t, javaFile+"2", KV{}, KV{})
}

// Every later release must open testdata/owner-1 as it is. Never rewrite it.
func TestOwnerFormat1KeepsOpening(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/owner-1")))
	use(t, filepath.Join(dir, "kvConfig.json"), KV{}, KV{})
	use(t, filepath.Join(dir, "kv-b.json"), KV{"n": {"k": "b"}}, KV{})
	use(t, filepath.Join(dir, "kv-a.json"), KV{"n": {"k": "a"}}, KV{})

	require.NoError(t, os.WriteFile(filepath.Join(dir, ownerName), []byte("NSRV-OWNER 2\nkv-a.json\n"), 0o600))
	_, err := Open(filepath.Join(dir, "kv-a.json"))
	require.ErrorContains(t, err, "from a newer release")
}

func TestWhatIsDeletedIsMadeAgain(t *testing.T) {
	for _, name := range []string{"", kvName, lockName, ownerName} {
		store, javaFile := open(t)
		path := filepath.Join(filepath.Dir(javaFile), name)
		require.NoError(t, os.RemoveAll(path))
		require.NoError(t, store.SaveKV(KV{"n": {}}))
		require.NoError(t, os.RemoveAll(path))
		wroteKV, err := store.Repair()
		require.NoError(t, err)
		require.Equal(t, name == "" || name == kvName, wroteKV)

		requireStored(t, javaFile, KV{"n": {}})
		_, err = ReadKV(javaFile + "2")
		require.ErrorContains(t, err, "belongs to kvConfig.json")
		_, err = Open(javaFile)
		require.ErrorIs(t, err, ErrInUse, name)
	}
}

func TestAStoreThatHasLostItsLockNeverWritesAgain(t *testing.T) {
	first, javaFile := open(t)
	require.NoError(t, os.Remove(first.path(lockName)))
	second, err := Open(javaFile)
	require.NoError(t, err)
	require.ErrorIs(t, first.SaveKV(KV{"first": {}}), ErrInUse)
	require.NoError(t, second.SaveKV(KV{"second": {}}))
	require.NoError(t, second.Close())
	require.ErrorIs(t, first.SaveKV(KV{"first": {}}), ErrInUse)
	requireStored(t, javaFile, KV{"second": {}})
}
