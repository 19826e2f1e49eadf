package main

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func (s server) metrics() string {
	response, err := http.Get(s.url() + "/metrics")
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return string(body)
}

func (s server) servesTLS(version uint16) bool {
	c, err := client.New(s.addr, client.Config{
		Timeout: time.Minute, TLS: &tls.Config{InsecureSkipVerify: true, MaxVersion: version},
	})
	require.NoError(s.t, err)
	defer c.Close()
	_, err = c.GetClusters(s.t.Context())
	return err == nil
}

func write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAStartScriptsOptionsAreInForce(t *testing.T) {
	t.Setenv("JAVA_OPT_EXT", "-Xms64m -Dtls.server.mode=enforcing")
	s := startServer(t, t.TempDir(), "-n", "127.0.0.1:9876", "autoCreateTopicEnable=true", "-Dkey=value")
	_, err := s.GetClusters(t.Context())
	require.ErrorIs(t, err, client.ErrUnavailable)
	require.True(t, s.servesTLS(tls.VersionTLS12))
}

func TestSIGHUPReloads(t *testing.T) {
	dir := t.TempDir()
	tlsFile := write(t, filepath.Join(dir, "tls.properties"), "tls.server.mode=permissive")
	s := startServer(t, dir, "--tls.config.file", tlsFile, "--accessFile",
		write(t, filepath.Join(dir, "access"), "anonymous=read"))
	require.True(t, s.servesTLS(tls.VersionTLS12))

	write(t, tlsFile, "tls.protocols=TLSv1.3")
	s.signal(syscall.SIGHUP)
	s.await("reloaded the access rules\n.*reloaded the TLS")
	require.Contains(t, s.metrics(), `namesrv_reload_failing{files="tls"} 0`)

	require.NoError(t, os.Remove(tlsFile))
	s.signal(syscall.SIGHUP)
	s.await("cannot reload the TLS.*no such file")
	require.Contains(t, s.metrics(), `namesrv_reload_failing{files="tls"} 1`)
	require.Equal(t, []bool{false, true}, []bool{s.servesTLS(tls.VersionTLS12), s.servesTLS(tls.VersionTLS13)})
}

func TestTheLaterOfTwoSIGHUPsIsInForce(t *testing.T) {
	dir := t.TempDir()
	tlsFile := write(t, filepath.Join(dir, "tls.properties"), "tls.protocols=TLSv1.2")
	s := startServer(t, dir, "--tls.config.file", tlsFile)
	for round := range 10 {
		protocols := []string{"TLSv1.2", "TLSv1.3"}
		first, second := protocols[round%2], protocols[1-round%2]
		for _, protocol := range []string{first, second} {
			write(t, tlsFile, "tls.protocols="+protocol)
			s.signal(syscall.SIGHUP)
		}
		isInForce := func() bool { return s.servesTLS(tls.VersionTLS12) == (second == "TLSv1.2") }
		require.Eventually(t, isInForce, longestWait, time.Millisecond)
	}
}

// unprivileged returns the command, to be run by a user who is not root, so that file modes apply.
func unprivileged(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "namesrv", args...)
	if os.Geteuid() == 0 {
		cmd.Path = filepath.Join(install(t), "namesrv")
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 3000, Gid: 3000}}
	}
	return cmd
}

// openDir returns a folder that every user may read.
func openDir(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.Chmod(filepath.Dir(dir), 0o755))
	require.NoError(t, os.Chmod(dir, 0o755))
	return dir
}

func TestAFolderThatCannotBeWrittenToStillGivesRoutes(t *testing.T) {
	for name, c := range map[string]struct {
		mode      os.FileMode
		hasLock   bool
		wantValue string
	}{"read-only": {0o555, false, "v"}, "read-only, with a lock file": {0o555, true, "v"}, "closed": {0, false, ""}} {
		t.Run(name, func(t *testing.T) {
			dir := openDir(t)
			require.NoError(t,
				os.Chmod(write(t, filepath.Join(dir, "kvConfig.json"), `{"configTable":{"n":{"k":"v"}}}`), 0o644))
			if c.hasLock {
				require.NoError(t, os.Chmod(write(t, filepath.Join(dir, "namesrv.lock"), ""), 0o666))
			}
			require.NoError(t, os.Chmod(dir, c.mode))
			t.Cleanup(func() { require.NoError(t, os.Chmod(dir, 0o755)) })

			runCommand(t, unprivileged(t, append(serveFlags(dir), "check")...)).await("cannot write to the data folder")
			s := awaitServer(t, runCommand(t, unprivileged(t, serveFlags(dir)...)))
			s.await("WARN.*KV writes are refused.*permission denied")
			require.Contains(t, s.metrics(), "namesrv_data_read_only 1")
			require.ErrorIs(t, s.PutKV(t.Context(), "n", "k", "w"), messages.ErrFailed)
			value, _ := s.GetKV(t.Context(), "n", "k")
			require.Equal(t, c.wantValue, value)
			s.register("127.0.0.1:1", time.Hour)
			_, err := s.GetRoute(t.Context(), "t")
			require.NoError(t, err)
			s.signal(syscall.SIGTERM)
			require.NoError(t, s.Wait())
		})
	}
}

func TestAFailedStartLeavesTheSavedRoutesAlone(t *testing.T) {
	dir := t.TempDir()
	s := startServer(t, dir)
	s.register("127.0.0.1:1", time.Hour)
	s.signal(syscall.SIGTERM)
	require.NoError(t, s.Wait())
	before, err := os.ReadFile(filepath.Join(dir, "routes.snapshot"))
	require.NoError(t, err)

	failed := run(t, serveFlags(dir, "--accessFile", filepath.Join(dir, "missing"))...)
	failed.await("namesrv: accessFile")
	require.Error(t, failed.Wait())
	after, err := os.ReadFile(filepath.Join(dir, "routes.snapshot"))
	require.NoError(t, err)
	require.Equal(t, before[12:20], after[12:20], "the time at which it was saved")
}
