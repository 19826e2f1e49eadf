package web_test

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestAStrangerSeesOnlyTheHealthChecks(t *testing.T) {
	withAndWithoutTCP(t, func(t *testing.T, start starter) {
		r := start(t)
		ask := func(from, path string) *httptest.ResponseRecorder {
			w, request := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, http.NoBody)
			request.RemoteAddr = from
			r.handler.ServeHTTP(w, request)
			return w
		}
		const line = "trustedNetworks=local,private,203.0.113.7"
		for _, path := range restrictedPaths {
			reply := ask("203.0.113.7:1", path)
			require.Equal(t, 403, reply.Code, path)
			require.Contains(t, reply.Body.String(), line)
		}
		require.Equal(t, 200, ask("203.0.113.7:1", "/readyz").Code)
		require.Contains(t, ask("10.0.0.1:1", "/api/v1/overview").Body.String(), `"line":"`+line+`"`)
	})
}

// visit is one request on a connection of its own.
type visit struct {
	source      string // If it is set, a PROXY header names it.
	isTLS       bool
	key, secret string
}

func (v visit) send(t *testing.T, addr net.Addr) (*http.Response, string) {
	t.Helper()
	socket, err := net.Dial("tcp", addr.String())
	require.NoError(t, err)
	defer socket.Close()
	if v.source != "" {
		_, err = fmt.Fprintf(socket, "PROXY TCP4 %s 127.0.0.1 1 1\r\n", v.source)
		require.NoError(t, err)
	}
	if v.isTLS {
		socket = tls.Client(socket, &tls.Config{InsecureSkipVerify: true})
	}
	request, err := http.NewRequest(http.MethodGet, "http://localhost/metrics", http.NoBody)
	require.NoError(t, err)
	if v.key != "" {
		request.SetBasicAuth(v.key, v.secret)
	}
	require.NoError(t, request.Write(socket))
	response, err := http.ReadResponse(bufio.NewReader(socket), request)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response, string(body)
}

func TestASecretIsTakenOverTLSOrLoopback(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte(`
		key.ops.role=read
		key.ops.secret=pass:wört
		key.app.role=lookup
		key.app.secret=app-secret
		network.monitors.role=read
		network.monitors.cidr=198.51.100.0/24`), 0o600))
	r := start(t, func(s *messages.Settings) { s.AccessFile, s.TrustedProxies = path, "127.0.0.1" })
	site := httptest.NewUnstartedServer(r.handler)
	listener, listenErr := r.handler.Listener(site.Listener)
	require.NoError(t, listenErr)
	site.Listener = listener
	site.Start()
	defer site.Close()
	silent, err := net.Dial("tcp", site.Listener.Addr().String()) // It must hold up nobody.
	require.NoError(t, err)
	defer silent.Close()

	const afar, secret = "203.0.113.7", "pass:wört"
	for v, want := range map[visit]struct {
		status      int
		isChallenge bool
	}{
		{}:                                    {401, true},
		{"", false, "ops", secret}:            {200, false},
		{"", true, "ops", secret}:             {200, false},
		{afar, true, "ops", secret}:           {200, false},
		{afar, true, "", ""}:                  {401, true},
		{afar, true, "ops", "wrong"}:          {401, true},
		{afar, true, "nobody", secret}:        {401, true},
		{afar, true, "app", "app-secret"}:     {403, false},
		{afar, false, "ops", secret}:          {401, false},
		{"10.0.0.1", false, "ops", secret}:    {401, false},
		{"198.51.100.1", false, "ops", "bad"}: {200, false},
	} {
		response, body := v.send(t, site.Listener.Addr()) //nolint:bodyclose // It has been closed.
		require.Equal(t, want.status, response.StatusCode, "%v: %s", v, body)
		require.Equal(t, want.isChallenge, response.Header.Get("WWW-Authenticate") != "", v)
	}
}
