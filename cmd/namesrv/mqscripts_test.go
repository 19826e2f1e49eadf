package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const deploy = "../../docs/deploy/"

// install returns a folder with the command and its scripts, as in an archive.
func install(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(openDir(t), "with space")
	require.NoError(t, os.Mkdir(dir, 0o755))
	program, err := exec.LookPath("namesrv")
	require.NoError(t, err)
	for _, path := range []string{program, deploy + "mqnamesrv", deploy + "mqshutdown"} {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, filepath.Base(path)), content, 0o755))
	}
	return dir
}

func TestMqshutdownStopsOnlyWhatMqnamesrvStarted(t *testing.T) {
	if _, err := exec.LookPath("ps"); err != nil {
		t.Skip("mqshutdown needs ps")
	}
	ours, another := install(t), install(t)
	in := func(dir string, args ...string) *process {
		cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
		cmd.Dir = dir
		return runCommand(t, cmd)
	}
	serve := func(dir string, command ...string) server {
		return awaitServer(t, in(dir, append(command, serveFlags(t.TempDir())...)...))
	}
	started := serve(ours, "sh", "mqnamesrv", "-n", "127.0.0.1:9876")
	bystanders := []server{serve(another, "sh", "mqnamesrv"), serve(ours, filepath.Join(ours, "namesrv"))}

	require.NoError(t, in("/", "sh", filepath.Join(ours, "mqshutdown"), "namesrv").Wait())
	require.NoError(t, started.Wait())
	again := in(ours, "./mqshutdown", "namesrv")
	again.await("No mqnamesrv running")
	require.Error(t, again.Wait())

	if bash, err := exec.LookPath("bash"); err == nil {
		t.Setenv("PATH", os.Getenv("PATH")+":"+ours)
		started = serve("/", bash, "--posix", "mqnamesrv")
		require.NoError(t, in("/", bash, "--posix", "mqshutdown", "namesrv").Wait())
		require.NoError(t, started.Wait())
	}

	in(ours, "sh", "mqshutdown", "broker").await("keep RocketMQ's script")
	write(t, filepath.Join(ours, "mqshutdown.java"), `echo "theirs got $1"`)
	in(ours, "sh", "mqshutdown", "broker").await("theirs got broker")
	for _, s := range bystanders {
		require.Equal(t, 200, s.status("/readyz"))
	}
}
