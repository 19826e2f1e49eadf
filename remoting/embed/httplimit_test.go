package embed

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

func TestBeyondMaxHTTPConnectionsOnlyHealthChecksAreServed(t *testing.T) {
	settings := onLoopback()
	settings.MaxHTTPConnections = 2
	s := start(t, Config{Settings: settings})
	connect := func() net.Conn {
		socket, err := new(net.Dialer).DialContext(t.Context(), "tcp", s.HTTPAddr)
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
	for range 3 * limits.SpareHTTPConnections {
		connect()
	}
	status, _ = get("/healthz")
	require.Equal(t, http.StatusOK, status)
}
