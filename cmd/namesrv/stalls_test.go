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
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestALogThatNobodyReadsStallsNothing(t *testing.T) {
	s := startServer(t, t.TempDir()) // The output is read only while the test awaits a line.
	url, name := s.url(), strings.Repeat("x", 1000)
	for i := range 2 * maxQueuedBytes / (3 * len(name)) { // Each logs a join and a leave.
		_, err := s.RegisterBroker(t.Context(), &messages.RegisterBroker{Cluster: name, Group: name, Addr: fmt.Sprint(i), Timeout: time.Hour})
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

func TestTheLogSaysHowManyLinesItDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		log, _, queue := newLogger(messages.DefaultSettings(), out)
		defer close(queue.items)
		log.Info("being written")
		synctest.Wait()
		for range maxQueuedLines + 7 {
			log.Info("queued")
		}
		began := time.Now()
		flush(log)
		require.Equal(t, logPatience, time.Since(began))

		go func() {
			time.Sleep(time.Second) // The fake clock moves once all is written.
			_ = out.Close()
		}()
		read, err := io.ReadAll(in)
		require.NoError(t, err)
		require.Equal(t, maxQueuedLines, strings.Count(string(read), "queued"))
		require.Regexp(t, `dropped log lines.*"lines": 7}\n$`, string(read))
	})
}

func TestAStuckDiskCannotKeepTheProcessAlive(t *testing.T) {
	t.Parallel()
	for want, signals := range map[string][]syscall.Signal{
		"exiting at once":       {syscall.SIGTERM, syscall.SIGINT},
		"has not ended in time": {syscall.SIGTERM},
	} {
		dir := t.TempDir()
		stuck := filepath.Join(dir, "kv.snapshot")
		require.NoError(t, exec.Command("mkfifo", stuck).Run())
		p := run(t, serveFlags(dir)...)
		writer, err := os.OpenFile(stuck, os.O_WRONLY, 0) // It returns once the server is reading.
		require.NoError(t, err)
		for _, signal := range signals {
			p.signal(signal)
		}
		p.await(want)
		require.EqualError(t, p.Wait(), "exit status 1")
		require.NoError(t, writer.Close())
	}
}
