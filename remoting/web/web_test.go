package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/pprof"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	// That goroutine is the runtime's own, and shows while it works after a collection.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("runtime.runCleanups"))
}

type rig struct {
	*actors.NameServer
	t        *testing.T
	listener net.Listener
	server   *remoting.Server
	handler  *web.Handler
	http     *httptest.Server
}

type starter func(*testing.T, ...func(*messages.Settings)) *rig

func start(t *testing.T, configure ...func(*messages.Settings)) *rig {
	t.Helper()
	ns := spawn(t, configure...)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	server, err := remoting.Serve(listener, ns, nil)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	r := serve(t, ns, server, web.Config{})
	r.listener = listener
	return r
}

func startWithoutTCP(t *testing.T, configure ...func(*messages.Settings)) *rig {
	t.Helper()
	return serve(t, spawn(t, configure...), nil, web.Config{})
}

func withAndWithoutTCP(t *testing.T, test func(*testing.T, starter)) {
	t.Run("with TCP", func(t *testing.T) { test(t, start) })
	t.Run("without TCP", func(t *testing.T) { test(t, startWithoutTCP) })
}

func spawn(t *testing.T, configure ...func(*messages.Settings)) *actors.NameServer {
	t.Helper()
	settings := messages.DefaultSettings()
	for _, change := range configure {
		change(settings)
	}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	t.Cleanup(system.Shutdown)
	ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ns.Stop(context.Background())) })
	return ns
}

func serve(t *testing.T, ns *actors.NameServer, server *remoting.Server, config web.Config) *rig {
	r := &rig{NameServer: ns, t: t, server: server, handler: web.New(ns, server, config)}
	r.http = httptest.NewServer(r.handler)
	t.Cleanup(r.http.Close)
	t.Cleanup(r.handler.Close)
	return r
}

// dial returns a client of the TCP port.
func (r *rig) dial() *client.Client {
	r.t.Helper()
	caller, err := client.New(r.server.Addr().String(), client.Config{})
	require.NoError(r.t, err)
	r.t.Cleanup(func() { caller.Close() })
	return caller
}

func (r *rig) register(group string, id int64, topics ...string) {
	r.t.Helper()
	broker := &messages.RegisterBroker{
		Cluster: "c", Group: group, ID: id, Addr: group + ":1", ActingMaster: messages.ActingMasterOff,
	}
	for _, name := range topics {
		broker.Topics = append(broker.Topics, messages.TopicConfig{Name: name, ReadQueues: 4, WriteQueues: 4, Perm: 6})
	}
	_, err := r.RegisterBroker(r.t.Context(), broker)
	require.NoError(r.t, err)
}

func (r *rig) get(path string, wantStatus int, changes ...func(*http.Request)) string {
	r.t.Helper()
	request, err := http.NewRequest(http.MethodGet, r.http.URL+path, http.NoBody)
	require.NoError(r.t, err)
	for _, change := range changes {
		change(request)
	}
	response, err := r.http.Client().Do(request)
	require.NoError(r.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(r.t, err)
	require.Equal(r.t, wantStatus, response.StatusCode, "%s: %s", path, body)
	return string(body)
}

// localRequest is needed because httptest's requests come from a public address.
func localRequest(target string) *http.Request {
	request := httptest.NewRequest(http.MethodGet, target, http.NoBody)
	request.RemoteAddr = "127.0.0.1:1"
	return request
}

// awaitAudit waits, since an entry follows the reply to its change.
func (r *rig) awaitAudit(kind string) (page string) {
	require.Eventually(r.t, func() bool {
		page = r.get("/api/v1/audit?kind="+kind, 200)
		return strings.Contains(page, kind)
	}, patience, time.Millisecond)
	return page
}

func TestAPI(t *testing.T) {
	withAndWithoutTCP(t, testAPI)
}

func testAPI(t *testing.T, start starter) {
	r := start(t)
	for _, list := range []string{"clusters", "brokers", "history"} {
		require.JSONEq(t, `{"`+list+`":[]}`, r.get("/api/v1/"+list, 200))
	}
	require.JSONEq(t, `{"namespaces":[],"total":0}`, r.get("/api/v1/namespaces", 200))
	r.register("a", 0, "Orders", "orders/%RETRY%", "payments")
	require.NoError(t, r.PutKV(t.Context(), "n", "k", "v"))
	const group = `{"name":"a","cluster":"c","actingMaster":false,"members":[{"id":0,"addr":"a:1"}]}`
	const keys = `{"keys":[{"namespace":"n","key":"k","start":"v","bytes":1,"isCut":false}],"total":1}`
	const route = `{"groups":[` + group + `],"writable":true,"verdicts":[{"group":"a"}],
		"queues":[{"group":"a","readQueues":4,"writeQueues":4,"perm":6,"sysFlag":0}]}`
	for path, want := range map[string]string{
		"clusters":                             `{"clusters":[{"name":"c","groups":[` + group + `]}]}`,
		"topics?search=ORDER&offset=1&limit=5": `{"topics":["orders/%RETRY%"],"total":2,"offset":1,"limit":5}`,
		"topics?limit=1":                       `{"topics":["Orders"],"total":3,"offset":0,"limit":1}`,
		"topics/orders%2F%25RETRY%25":          route,
		"topics?group=a&limit=1":               `{"topics":["Orders"],"total":3,"offset":0,"limit":1}`,
		"topics?unwritable=true&limit=1":       `{"topics":[],"total":0,"offset":0,"limit":1}`,
		"keys?namespace=n":                     keys,
		"keys?search=K":                        keys,
		"keys?search=v":                        `{"keys":[],"total":0}`,
		"value?namespace=n&key=k":              `{"value":"v"}`,
		"kv":                                   `{"namespaces":{"n":{"k":"v"}}}`,
		"kv?namespace=n":                       `{"namespaces":{"n":{"k":"v"}}}`,
	} {
		require.JSONEq(t, want, r.get("/api/v1/"+path, 200))
	}
	require.Contains(t, r.get("/api/v1/brokers", 200), `"heartbeatAgeSeconds"`)
	require.Regexp(t, `"kind":\s*"put-kv",\s*"subject":\s*"n",\s*"detail":\s*"k"`, r.awaitAudit("put-kv"))
	for path, status := range map[string]int{
		"topics/unknown": 404, "kv?namespace=unknown": 404, "unknown": 404, "topics?limit=-1": 400,
		"events?subject=kv": 400, "events?subject=x": 400,
		"audit?kind=x": 400, "topics?unwritable=x": 400, "audit?servers=x": 400, "groups?state=x": 400,
		"clients?kind=x": 400, "health/x": 404,
		"value?namespace=n&key=x": 404, "topics/Orders?as=outside": 404,
	} {
		require.Contains(t, r.get("/api/v1/"+path, status), `{"error":`)
	}
	r.get("/api/v1/kv", 405, func(request *http.Request) { request.Method = http.MethodPost })
	r.get("/debug/pprof/", 404)
	require.Contains(t, r.get("/", 200), "<title>namesrv</title>")
}

func TestALimitOfZeroGivesTheDefaultPage(t *testing.T) {
	r := start(t)
	caller := r.dial()
	for i := range messages.DefaultPageSize + 1 {
		name := strconv.Itoa(i)
		r.register(name, 0, name, "shared")
		require.NoError(t, r.PutKV(t.Context(), name, "k", "v"))
		require.NoError(t, r.PutKV(t.Context(), "n", name, "v"))
		_, err := caller.GetRoute(t.Context(), "missing-"+name)
		require.ErrorIs(t, err, messages.ErrNoTopic)
	}
	const full = messages.DefaultPageSize
	for _, list := range []struct {
		path, field string
		length      int
	}{
		{"groups?", "groups", full},
		{"topics?", "topics", full},
		{"namespaces?", "namespaces", full},
		{"keys?namespace=n&", "keys", full},
		{"audit?", "entries", full},
		{"missing-topics?", "topics", full},
		{"clients?", "clients", 1}, // It has a line for each host, and this test has only one.
	} {
		require.EventuallyWithT(t, func(t *assert.CollectT) { // The last three lists follow their requests.
			var page map[string]any
			require.NoError(t, json.Unmarshal([]byte(r.get("/api/v1/"+list.path+"limit=0", 200)), &page))
			require.Len(t, page[list.field], list.length)
		}, patience, 10*time.Millisecond, list.path)
	}
}

func TestReadinessFailsOnceTheTCPListenerHasDied(t *testing.T) {
	r := start(t)
	r.get("/readyz", 200)
	require.NoError(t, r.listener.Close())
	r.awaitStatus("/readyz", 503)
	require.Contains(t, r.get("/readyz", 503), net.ErrClosed.Error())
	require.Zero(t, r.metric("ready"))
	r.get("/healthz", 200)

	r.server.Close()
	r.get("/readyz", 503)
}

func TestTheProfilerIsServedIfSet(t *testing.T) {
	r := serve(t, spawn(t), nil, web.Config{Profiler: http.HandlerFunc(pprof.Index)})
	require.Contains(t, r.get("/debug/pprof/", 200), "goroutine")
}

func TestHealthAndReadiness(t *testing.T) {
	withAndWithoutTCP(t, testHealthAndReadiness)
}

func testHealthAndReadiness(t *testing.T, start starter) {
	r := start(t, func(s *messages.Settings) { s.NeedWaitForService, s.WaitSecondsForService = true, 3600 })
	r.get("/healthz", 200)
	r.get("/readyz", 503)
	_, err := r.UpdateSettings(t.Context(), map[string]string{"needWaitForService": "false"})
	require.NoError(t, err)
	r.get("/readyz", 200)
	r.handler.Drain()
	r.get("/readyz", 503)
	r.get("/healthz", 200)
	require.NoError(t, r.Stop(t.Context()))
	r.get("/healthz", 503)
}

func TestASlowDiskOrALateWatchFailsNeitherHealthNorReads(t *testing.T) {
	r := start(t)
	require.NoError(t, r.PutKV(t.Context(), "n", "k", "v"))
	stall := func(write messages.Request) {
		stalled := make(chan struct{})
		r.Connect(actors.Peer{}).Submit(write, func(messages.Reply) {
			close(stalled)
			<-t.Context().Done()
		})
		<-stalled
	}
	stall(&messages.DeleteKV{})
	stall(&messages.Unwatch{})
	r.register("a", 0, "t", "u")
	r.get("/healthz", 200)
	stall(&messages.Heartbeat{})
	require.JSONEq(t, `{"namespaces":{"n":{"k":"v"}}}`, r.get("/api/v1/kv", 200))
	require.Contains(t, r.get("/api/v1/topics/t", 200), "a:1")
	require.Contains(t, r.get("/metrics", 200), `namesrv_actor_late_seconds_total{actor="kv"}`)
}

func TestEventsHistoryAndMetricsFollowABroker(t *testing.T) {
	withAndWithoutTCP(t, testEventsHistoryAndMetricsFollowABroker)
}

func testEventsHistoryAndMetricsFollowABroker(t *testing.T, start starter) {
	r := start(t)
	response, err := r.http.Client().Get(r.http.URL + "/api/v1/events")
	require.NoError(t, err)
	defer response.Body.Close()
	require.Equal(t, "no", response.Header.Get("X-Accel-Buffering"))
	lines := bufio.NewScanner(response.Body)
	next := func() string {
		for lines.Scan() {
			if strings.HasPrefix(lines.Text(), "data: ") {
				return lines.Text()
			}
		}
		return ""
	}
	require.Contains(t, next(), `"kind":"state"`)
	r.register("secret-name", 1, "t", "u")
	require.Contains(t, next(), `"addr":"secret-name:1"`)
	metrics := r.get("/metrics", 200)
	for _, want := range []string{
		"\nnamesrv_brokers 1\n", "\nnamesrv_topics 2\n", "\nnamesrv_groups_without_master 1\n",
	} {
		require.Contains(t, metrics, want)
	}
	require.NotContains(t, metrics, "secret-name")

	require.NoError(t, r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Addr: "secret-name:1"}))
	require.Contains(t, next(), `"reason":"unregistered"`)
	require.Contains(t, r.get("/metrics", 200), `namesrv_evictions_total{reason="unregistered"} 1`)
	require.Eventually(t, func() bool {
		return strings.Count(r.get("/api/v1/history", 200), `"kind"`) == 2
	}, patience, time.Millisecond)
	r.handler.Close()
	require.Empty(t, next())
}
