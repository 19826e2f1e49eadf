package sources_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
)

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestEveryPathMayStartAtHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	want := write(t, filepath.Join(home, "x"), "tls.protocols=TLSv1.3") // The TLS file must exist.
	namesAFile := regexp.MustCompile(`(Path|File|\.file)$`)
	for _, setting := range new(messages.Settings).All() {
		key := setting.Key
		require.Equal(t, namesAFile.MatchString(key), setting.Kind == messages.PathKind, key)
		if setting.Kind != messages.PathKind {
			continue
		}
		var reader sources.Reader
		write(t, filepath.Join(home, "settings"), key+"=~/x")
		reader.File = "~/settings"
		read, err := reader.Read()
		require.NoError(t, err)
		require.Equal(t, want, read.Values()[key], key)

		given := messages.DefaultSettings()
		require.NoError(t, given.Set(key, "~/x"))
		completed, err := sources.Complete(given, nil)
		require.NoError(t, err)
		require.Equal(t, want, completed.Values()[key], key)
	}
}

func TestAStrongerSourceAlwaysBeatsTheTLSFile(t *testing.T) {
	tlsFile := write(t, filepath.Join(t.TempDir(), "tls"), "tls.server.mode=enforcing\ntls.protocols=TLSv1.2")
	var reader sources.Reader
	reader.Overrides = []messages.Assignment{
		{Key: "tls.config.file", Value: tlsFile},
		{Key: "tls.server.mode", Value: "permissive"}, // It counts, although it is the default.
	}
	read, err := reader.Read()
	require.NoError(t, err)
	require.Equal(t, "permissive", read.TLSServerMode)
	require.Equal(t, "TLSv1.2", read.TLSProtocols)

	write(t, tlsFile, "tls.server.mode=enforcing")
	completed, err := sources.Complete(read, nil)
	require.NoError(t, err)
	require.Equal(t, read, completed)

	reloaded, err := sources.Reload(read, nil)
	require.NoError(t, err)
	require.Equal(t, "permissive", reloaded.TLSServerMode)
	require.Empty(t, reloaded.TLSProtocols)
}

func TestAnEmptyKVConfigPathStillKeepsKVOnDisk(t *testing.T) {
	t.Setenv("HOME", "/home/ops")
	var reader sources.Reader
	reader.File = write(t, filepath.Join(t.TempDir(), "settings"), "kvConfigPath=")
	read, err := reader.Read()
	require.NoError(t, err)
	require.Equal(t, "/home/ops/namesrv/kvConfig.json", read.KVConfigPath)
}
