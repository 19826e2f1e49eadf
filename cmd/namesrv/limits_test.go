package main

import (
	"net/http"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/remoting/client"
)

func TestWithFewDescriptorsNewClientsAreToldAndKVIsSaved(t *testing.T) {
	args := append([]string{"-c", `ulimit -n 256 && exec namesrv "$@"`, "sh"}, serveFlags(t.TempDir())...)
	s := awaitServer(t, runCommand(t, exec.CommandContext(t.Context(), "sh", args...)))
	s.await(`lowered the connection limits.*"openFiles": 256`)
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "v"))

	refused := 0
	for range 300 {
		c, err := client.New(s.addr, client.Config{Timeout: time.Minute})
		require.NoError(t, err)
		defer c.Close()
		if _, err := c.GetKV(t.Context(), "n", "k"); err != nil {
			require.ErrorContains(t, err, "maxConnections")
			refused++
		}
	}
	require.InDelta(t, 120, refused, 30)
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "w"))
	require.Equal(t, http.StatusOK, s.status("/healthz"))
}
