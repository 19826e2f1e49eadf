package web_test

import (
	"net"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

func TestTheCollectorHasTheNameServersMetricsAndNoOthers(t *testing.T) {
	withAndWithoutTCP(t, func(t *testing.T, start starter) {
		r, registry := start(t), prometheus.NewPedanticRegistry()
		require.NoError(t, registry.Register(r.handler.Metrics()))
		r.register("a", 0, "t", "u")
		families, err := registry.Gather()
		require.NoError(t, err)
		var collected, served []string
		for _, family := range families {
			collected = append(collected, family.GetName())
		}
		typeLine := regexp.MustCompile(`# TYPE (namesrv_\w+)`)
		for _, match := range typeLine.FindAllStringSubmatch(r.get("/metrics", 200), -1) {
			served = append(served, match[1])
		}
		require.Contains(t, collected, "namesrv_brokers")
		require.ElementsMatch(t, served, collected)
	})
}

func TestServersShareARegistryUnderALabel(t *testing.T) {
	a, b, c := start(t), start(t), startWithoutTCP(t)
	registry := prometheus.NewPedanticRegistry()
	for name, r := range map[string]*rig{"a": a, "b": b, "c": c} {
		labelled := prometheus.WrapRegistererWith(prometheus.Labels{"server": name}, registry)
		require.NoError(t, labelled.Register(r.handler.Metrics()))
	}
	b.register("g", 0, "t", "u")
	_, err := a.dial().GetRoute(t.Context(), "t") // Its failure is a series that did not exist at registration.
	require.ErrorIs(t, err, messages.ErrNoTopic)

	page := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(page, localRequest("/"))
	for _, want := range []string{
		`namesrv_brokers{server="a"} 0`, `namesrv_brokers{server="b"} 1`, `namesrv_brokers{server="c"} 0`,
		`namesrv_connections{server="a"} 1`,
	} {
		require.Contains(t, page.Body.String(), want)
	}
}

func withAPeerThatIsDown(t *testing.T) func(*messages.Settings) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	path := filepath.Join(t.TempDir(), "kvConfig.json")
	return func(s *messages.Settings) {
		s.Peers, s.ReplicateKV, s.KVConfigPath = listener.Addr().String(), true, path
	}
}

func TestPeersAreShown(t *testing.T) {
	r := start(t, withAPeerThatIsDown(t))
	metrics, peer := r.get("/metrics", 200), r.Settings().Peers
	for _, want := range []string{
		`namesrv_peer_followed{peer="` + peer + `"} 0`, `namesrv_raft_has_leader{group="kv"} 0`, "namesrv_cold 1",
	} {
		require.Contains(t, metrics, want)
	}
	require.Regexp(t, `"state":\s*"unreachable"(?s).*waiting for `+peer, r.get("/api/v1/peers", 200))
}

func withAController(t *testing.T) func(*messages.Settings) {
	store := t.TempDir()
	return func(s *messages.Settings) {
		s.EnableControllerInNamesrv, s.ControllerDLegerPeers, s.ControllerDLegerSelfID = true, "n0-127.0.0.1:1", "n0"
		s.ControllerStorePath, s.ControllerImportFile = store, "../testdata/controller-1/export.json"
	}
}

func TestTheControllerIsShown(t *testing.T) {
	start(t).get("/api/v1/controller", 404)
	r := start(t, withAController(t))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := remoting.ServeController(listener, r.NameServer, nil)
	require.NoError(t, err)
	defer server.Close()
	require.Eventually(t, func() bool {
		return strings.Contains(r.get("/api/v1/controller", 200), "waits for a heartbeat")
	}, patience, time.Millisecond)
	_, err = r.Ask(t.Context(), &messages.ClaimID{
		Cluster: "c", Group: "not UTF-8: \xff", ID: 1, CheckCode: "127.0.0.1:1;0",
	})
	require.NoError(t, err)
	metrics := r.get("/metrics", 200)
	for _, want := range []string{
		`raft_is_leader{group="controller"} 1`, `controller_master_epoch{group="g"} 7`,
		"controller_groups_without_failover 2", "controller_unconfirmed_groups 1",
	} {
		require.Contains(t, metrics, "\nnamesrv_"+want)
	}
}
