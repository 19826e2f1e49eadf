package main

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestALogThatNobodyReadsStallsNothing(t *testing.T) {
	s := startServer(t, t.TempDir()) // The output is read only while the test awaits a line.
	const maxQueuedBytes = 4 << 20   // That is the size of the log's queue, as the manual gives it.
	url, name := s.url(), strings.Repeat("x", 1000)
	for i := range 2 * maxQueuedBytes / (3 * len(name)) { // Each logs a join and a leave.
		_, err := s.RegisterBroker(t.Context(), &messages.RegisterBroker{
			Cluster: name, Group: name, Addr: fmt.Sprint(i), Timeout: time.Hour,
		})
		require.NoError(t, err)
	}
	require.Equal(t, 200, s.status("/healthz"))
	response, err := http.Get(url + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Regexp(t, `\nnamesrv_log_lines_dropped_total [1-9]`, string(metrics))
	s.signal(syscall.SIGTERM)
	require.NoError(t, s.Wait())
}

func TestASecondSignalEndsAProcessWhoseDiskIsStuck(t *testing.T) {
	t.Parallel()
	p := runWithStuckDisk(t)
	p.signal(syscall.SIGTERM)
	p.signal(syscall.SIGINT)
	p.await("exiting at once")
	require.EqualError(t, p.Wait(), "exit status 1")
}

func TestAStuckDiskCannotKeepTheProcessAlive(t *testing.T) {
	takesLong(t)
	t.Parallel()
	p := runWithStuckDisk(t)
	p.signal(syscall.SIGTERM)
	p.await("has not ended in time")
	require.EqualError(t, p.Wait(), "exit status 1")
}

// runWithStuckDisk returns a server that waits for ever to read its KV snapshot.
func runWithStuckDisk(t *testing.T) *process {
	dir := t.TempDir()
	stuck := filepath.Join(dir, "kv.snapshot")
	require.NoError(t, exec.Command("mkfifo", stuck).Run())
	p := run(t, serveFlags(dir)...)
	writer, err := os.OpenFile(stuck, os.O_WRONLY, 0) // It returns once the server is reading.
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, writer.Close()) })
	return p
}
