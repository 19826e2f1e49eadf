package web_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

var restrictedPaths = []string{
	"/", "/console.js", "/metrics", "/api/v1/clusters", "/api/v1/brokers", "/api/v1/history",
	"/api/v1/topics", "/api/v1/topics/t", "/api/v1/namespaces", "/api/v1/kv", "/api/v1/events",
}

func (r *rig) awaitStatus(path string, want int) {
	r.t.Helper()
	require.Eventually(r.t, func() bool {
		response, err := r.http.Client().Head(r.http.URL + path)
		return err == nil && response.Body.Close() == nil && response.StatusCode == want
	}, patience, 10*time.Millisecond, "%s never gave %d", path, want)
}

func TestDataNeedsTheRoleRead(t *testing.T) {
	withAndWithoutTCP(t, testDataNeedsTheRoleRead)
}

func testDataNeedsTheRoleRead(t *testing.T, start starter) {
	for rules, status := range map[string]int{
		"anonymous=none": 403, "anonymous=lookup": 403,
		"anonymous=read": 200, "anonymous=broker": 200, "anonymous=admin": 200,
		"network.a.role=read\nnetwork.a.cidr=127.0.0.1": 200,
		"network.a.role=read\nnetwork.a.cidr=127.0.0.2": 403,
	} {
		path := filepath.Join(t.TempDir(), "access")
		require.NoError(t, os.WriteFile(path, []byte(rules), 0o600))
		r := start(t, func(s *messages.Settings) { s.AccessFile = path })
		r.register("a", 0, "t", "u")
		for _, path := range restrictedPaths {
			for method, want := range map[string]int{
				http.MethodHead: status, http.MethodPost: 405, http.MethodPut: 405, http.MethodDelete: 405,
			} {
				r.get(path, want, func(request *http.Request) { request.Method = method })
			}
		}
		r.get("/healthz", 200)
		r.get("/readyz", 200)
	}
}

func TestWithoutTCPNothingIsServedUntilTheAccessFileLoads(t *testing.T) {
	for name, prepare := range map[string]func(path string) error{
		"missing": func(string) error { return nil },
		"invalid": func(path string) error { return os.WriteFile(path, []byte("anonymous=read\nnonsense=1"), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "access")
			require.NoError(t, prepare(path))
			r := startWithoutTCP(t, func(s *messages.Settings) { s.AccessFile = path })
			for _, path := range restrictedPaths {
				require.Contains(t, r.get(path, 403), "accessFile is unreadable or invalid")
			}
			require.Contains(t, r.get("/readyz", 503), "accessFile is unreadable or invalid")
			r.get("/healthz", 200)
			require.ErrorContains(t, remoting.Check(r.Settings(), nil), path)

			require.NoError(t, os.WriteFile(path, []byte("anonymous=read"), 0o600))
			r.awaitStatus("/api/v1/kv", 200)
			r.get("/readyz", 200)
		})
	}
}

func TestTheRulesFollowTheAccessFile(t *testing.T) {
	withAndWithoutTCP(t, testTheRulesFollowTheAccessFile)
}

func testTheRulesFollowTheAccessFile(t *testing.T, start starter) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte("anonymous=read"), 0o600))
	r := start(t, func(s *messages.Settings) { s.AccessFile = path })
	r.http.Client().Timeout = patience
	stream, err := r.http.Client().Get(r.http.URL + "/api/v1/events?namespace=n")
	require.NoError(t, err)
	defer stream.Body.Close()
	require.Equal(t, 200, stream.StatusCode)

	require.NoError(t, os.Remove(path))
	require.Eventually(t, func() bool {
		return r.metric(`reload_failing{files="access"}`) == 1
	}, patience, 10*time.Millisecond)
	r.get("/readyz", 200)

	require.NoError(t, os.WriteFile(path, []byte("anonymous=none"), 0o600))
	r.awaitStatus("/api/v1/kv", 403)
	require.NoError(t, r.PutKV(t.Context(), "n", "k", "secret"))
	events, err := io.ReadAll(stream.Body)
	require.NoError(t, err)
	require.NotContains(t, string(events), "secret")

	require.NoError(t, os.WriteFile(path, []byte("anonymous=read"), 0o600))
	r.awaitStatus("/api/v1/kv", 200)
	require.Zero(t, r.metric(`reload_failing{files="access"}`))
	require.Positive(t, r.metric(`refusals_total{reason="access"}`))
}

func TestAnotherSitesNameIsRefusedOnLoopback(t *testing.T) {
	r := start(t)
	for host, status := range map[string]int{
		"evil.example:80": 403, "notlocalhost": 403, "localhost:80": 200, "[::1]": 200,
	} {
		r.get("/api/v1/kv", status, func(request *http.Request) { request.Host = host })
	}
}

func TestHostNamesAreAllowedOnLoopback(t *testing.T) {
	r := serve(t, spawn(t), nil, web.Config{HostNames: " Ops.example  admin.example:8443 "})
	named := func(host string) func(*http.Request) { return func(request *http.Request) { request.Host = host } }
	for _, host := range []string{
		"ops.example", "OPS.example:8080", "admin.example", "localhost", "127.0.0.1:80", "[::1]:80",
	} {
		r.get("/", 200, named(host))
	}
	for _, host := range []string{"example", "sub.ops.example", "ops.example.org", "ps.example"} {
		require.Contains(t, r.get("/", 403, named(host)), "web.Config.HostNames")
	}
}
