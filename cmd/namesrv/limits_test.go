package main

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func TestTheConnectionLimitsUseTheDescriptorsAndNoMore(t *testing.T) {
	for _, gateway := range []string{"", "127.0.0.1:0"} {
		for _, available := range []int{64, 256, 1024, 20000, 65536} {
			s := messages.DefaultSettings()
			s.GatewayAddress, s.MaxHTTPConnections = gateway, len(gateway) // Once with no limit.
			require.Greater(t, descriptorsFor(s), available)
			fitConnections(s, available)
			require.LessOrEqual(t, descriptorsFor(s), available)
			s.MaxConnections++
			require.Greater(t, descriptorsFor(s), available)
		}
	}
}

func TestWithFewDescriptorsNewcomersAreToldAndKVIsSaved(t *testing.T) {
	args := append([]string{"-c", `ulimit -n 256 && exec namesrv "$@"`, "sh"}, serveFlags(t.TempDir())...)
	s := awaitServer(t, runCommand(t, exec.CommandContext(t.Context(), "sh", args...)))
	s.await(`lowered the connection limits.*"openFiles": 256`)
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "v"))

	refused := 0
	for range 300 {
		c, err := client.New(s.addr, client.Config{Timeout: time.Minute})
		require.NoError(t, err)
		defer c.Close()
		if _, err = c.GetKV(t.Context(), "n", "k"); err != nil {
			require.ErrorContains(t, err, "maxConnections")
			refused++
		}
	}
	require.InDelta(t, 120, refused, 30)
	require.NoError(t, s.PutKV(t.Context(), "n", "k", "w"))
	require.Equal(t, http.StatusOK, s.status("/healthz"))
}

func TestBeyondMaxHTTPConnectionsOnlyHealthChecksAreServed(t *testing.T) {
	s := startServer(t, t.TempDir(), "--maxHttpConnections", "2")
	connect := func() net.Conn {
		socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(s.url(), "http://"))
		require.NoError(t, err)
		t.Cleanup(func() { _ = socket.Close() })
		return socket
	}
	get := func(path string) (int, io.Reader) { // Its connection stays open.
		socket := connect()
		_, err := io.WriteString(socket, "GET "+path+" HTTP/1.1\r\nHost: localhost\r\n\r\n")
		require.NoError(t, err)
		response, err := http.ReadResponse(bufio.NewReader(socket), nil)
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = socket.Close(), response.Body.Close() })
		return response.StatusCode, response.Body
	}
	for range 2 {
		status, _ := get("/api/v1/events")
		require.Equal(t, http.StatusOK, status)
	}
	status, body := get("/api/v1/events")
	require.Equal(t, http.StatusServiceUnavailable, status)
	reason, err := io.ReadAll(body)
	require.NoError(t, err)
	require.Contains(t, string(reason), "maxHttpConnections (2)")
	for range 3 * spareHTTPConnections {
		connect()
	}
	status, _ = get("/healthz")
	require.Equal(t, http.StatusOK, status)
}
