package browsertest

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

// site is a name server, and a browser that has its console open.
type site struct {
	page
	ns       *namesrvtest.Server
	port     *remoting.Server
	handler  *web.Handler
	http     *httptest.Server
	isFrozen atomic.Bool
}

func start(t *testing.T, configure ...func(*messages.Settings)) *site {
	s := &site{ns: namesrvtest.Start(t, configure...)}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	s.port, err = remoting.Serve(listener, s.ns.NameServer, nil)
	require.NoError(t, err)
	t.Cleanup(s.port.Close)
	s.handler = web.New(s.ns.NameServer, s.port, web.Config{Version: "v1.2.3"})
	t.Cleanup(s.handler.Close)
	s.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.isFrozen.Load() {
			<-r.Context().Done()
		} else {
			s.handler.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(s.http.Close)
	s.page = open(t, s.http.URL)
	return s
}

func (s *site) ask(requests ...messages.Request) {
	for _, request := range requests {
		_, err := s.ns.Ask(s.t.Context(), request)
		require.NoError(s.t, err)
	}
}

func broker(group int, id int64, topics ...string) *messages.RegisterBroker {
	b := &messages.RegisterBroker{
		Cluster: "DefaultCluster", Group: fmt.Sprintf("broker-%02d", group), ID: id,
		Addr: fmt.Sprintf("127.0.%d.%d:10911", 100+group, 100+id), ActingMaster: messages.ActingMasterOff,
	}
	for _, name := range append(topics, b.Group, b.Cluster) {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: name, ReadQueues: 8, WriteQueues: 8, Perm: 6})
	}
	return b
}

func leave(b *messages.RegisterBroker) messages.Request {
	return &messages.UnregisterBroker{Cluster: b.Cluster, Group: b.Group, ID: b.ID, Addr: b.Addr}
}

func (s *site) addFleet() {
	for group := range 40 {
		s.ask(broker(group, 0, "orders", "%DLQ%orders"), broker(group, 1, "orders", "%DLQ%orders"))
	}
}

func TestConsoleOfAnEmptyServer(t *testing.T) {
	s := start(t)
	s.await("server", s.port.Addr().String(), "v1.2.3")
	s.await("summary", fmt.Sprintf("mqbroker -n '%s'", s.port.Addr()))
	s.photograph("empty")
	s.visit("#/kv")
	s.await("namespaces", fmt.Sprintf("namesrv kv put example colour blue -n '%s'", s.port.Addr()))
	s.handler.Drain()
	s.await("status", "not ready")
}

func TestConsoleShowsWhatIsWrongFirst(t *testing.T) {
	s := start(t)
	s.addFleet()
	s.await("summary", "80 brokers")
	s.ask(leave(broker(37, 0)), leave(broker(12, 0)), leave(broker(12, 1)), &messages.PutKV{
		Namespace: messages.DrainedNamespace, Key: "broker-03",
	})
	s.await("problems", "no master", "broker-37", "lost their last broker", "broker-12", "broker-03")
	s.requireOnScreen(`#problems a[href$="broker-37"]`)
	require.Regexp(t, `\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`, s.text("console"))
	s.photograph("now")

	s.click(`#problems a[href$="broker-37"]`)
	s.await("brokers", "no master")
	s.do(chromedp.Reload())
	s.await("brokers", "no master")
	require.Equal(t, 1, s.count("#brokers tbody tr"))
	evaluate[int](s.page, "history.back(), 0")
	s.await("problems", "broker-12")
	s.visit("#/brokers")
	s.await("brokers", "broker-12", "its last broker 127.0.112.101:10911 left at")
	s.photograph("brokers")
}

func TestConsoleSaysWhatAProducerWouldFind(t *testing.T) {
	s := start(t, func(s *messages.Settings) { s.SupportActingMaster = true })
	queueless, acting, actor := broker(2, 0), broker(5, 0, "t"), broker(5, 1, "t")
	queueless.Topics[0].WriteQueues = 0
	acting.ActingMaster, actor.ActingMaster = messages.ActingMasterOn, messages.ActingMasterOn
	s.ask(broker(0, 0), broker(1, 0), broker(1, 1), leave(broker(1, 0)), queueless, broker(3, 0),
		&messages.WipeWritePerm{Group: "broker-03"},
		broker(4, 0), &messages.PutKV{Namespace: messages.DrainedNamespace, Key: "broker-04"}, acting, actor,
		leave(acting))
	for i, want := range []string{
		"Writable", "Not writable: no master", "Not writable: no write queues", "Not writable: wiped",
		"Not writable: drained", "acting master",
	} {
		s.visit(fmt.Sprintf("#/topics?topic=broker-%02d", i))
		s.await("route", fmt.Sprintf("Route of broker-%02d", i), want)
	}
	s.photograph("route")
}

func TestConsoleOpensTheTopicThatWasTyped(t *testing.T) {
	s := start(t)
	s.ask(broker(0, 0, "%DLQ%orders", "orders"))
	s.visit("#/topics")
	s.search("orders" + kb.Enter)
	s.await("route", "Route of orders", "Writable")
	s.ask(&messages.DeleteTopic{Topic: "orders"})
	s.await("route", "There is no route for orders")
}

func TestConsoleSaysWhenItIsOutOfDate(t *testing.T) {
	s := start(t)
	s.addFleet()
	s.visit("#/brokers")
	s.await("brokers", "broker-39")
	evaluate[int](s.page, "scrollTo(0, 1000), 0")
	s.isFrozen.Store(true)
	s.await("notice", "The server is not answering")
	require.Regexp(t, `What you see is from \d{4}-`, s.text("notice"))
	require.Positive(t, evaluate[int](s.page, "scrollY"))
	s.requireOnScreen("#notice")
	s.photograph("frozen")
	require.NoError(t, s.http.Listener.Close())
	s.http.CloseClientConnections()
	s.await("notice", "The server cannot be reached")
	s.await("status", "out of date")
}

func TestConsoleAfterARestart(t *testing.T) {
	dir := t.TempDir()
	inDir := func(s *messages.Settings) { s.KVConfigPath = filepath.Join(dir, "kvConfig.json") }
	before := namesrvtest.Start(t, inDir)
	_, err := before.RegisterBroker(t.Context(), broker(0, 0))
	require.NoError(t, err)
	require.NoError(t, before.Stop(t.Context()))
	s := start(t, inDir)
	s.visit("#/brokers")
	s.await("brokers", "Not heard from since the restart")
	require.NotContains(t, s.text("brokers"), "ago")
	s.ask(broker(0, 0))
	s.await("brokers", "s ago")
}

func TestConsolePagesKVAndFetchesValuesOnDemand(t *testing.T) {
	s, long := start(t), strings.Repeat("0123456789", 299)+"is-the-end"
	for i := range 600 {
		s.ask(&messages.PutKV{Namespace: "n", Key: fmt.Sprintf("service.setting.%03d", i), Value: long})
	}
	s.visit("#/kv?namespace=n&offset=500")
	s.await("range", "501–550 of 600")
	s.click(".pages a:last-child")
	s.await("keys", "service.setting.599")
	require.Empty(t, s.brokenWords())
	s.photograph("kv")
	s.search("g.042")
	s.await("keys", "service.setting.042")
	const largestResource = `Math.max(...performance.getEntriesByType("resource").map(r => r.decodedBodySize))`
	require.Less(t, evaluate[int](s.page, largestResource), 20000)
	s.click("#keys td a")
	s.await("value", long)
}

func TestConsoleOnAPhone(t *testing.T) {
	const long = "payments_settlement_europe_west_production_"
	s := start(t)
	s.do(chromedp.EmulateViewport(390, 800))
	s.ask(broker(0, 0, long+"1", long+"2"), broker(0, 1), broker(1, 0), broker(1, 1), leave(broker(1, 0)),
		&messages.PutKV{Namespace: "n", Key: "colour", Value: "blue"})
	c, err := client.New(s.port.Addr().String(), client.Config{})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	_, err = c.GetRoute(t.Context(), "absent")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	for _, view := range [][3]string{
		{"", "problems", "broker-01"}, {"brokers", "brokers", "master"},
		{"topics?topic=" + long + "1", "topics", long + "2"}, {"kv?namespace=n", "keys", "blue"},
		{"clients", "clients", "GO"}, {"missing", "missing", "absent"}, {"audit", "audit", "put-kv"},
		{"peers", "peers", "has none"},
	} {
		s.visit("#/" + view[0])
		s.await(view[1], view[2])
		s.photograph("phone-" + view[1])
		require.Empty(t, s.brokenWords(), view[0])
		require.Empty(t, s.cutOff(), view[0])
	}
}

func TestConsoleKeepsFocusAndSelection(t *testing.T) {
	s := start(t)
	s.ask(broker(5, 0, "orders"))
	s.visit("#/topics")
	s.await("topics", "orders")
	s.search("ord")
	s.await("topics", "orders")
	require.Eventually(t, func() bool { return s.count("#topics li") == 1 }, patience, patience/1000)
	s.do(chromedp.KeyEvent(kb.Tab + kb.Tab + kb.Enter))
	s.await("route", "127.0.105.100:10911")
	evaluate[int](s.page, `getSelection().selectAllChildren(document.querySelector("#route .address")), 0`)
	s.ask(broker(1, 0, "orders", "old-orders"))
	s.await("route", "broker-01")
	s.await("topics", "old-orders")
	require.Equal(t, []string{"Route of orders", "127.0.105.100:10911"},
		evaluate[[]string](s.page, "[document.activeElement.textContent, String(getSelection())]"))
}

func TestConsoleKeepsNamesAsTextAndPagesSmall(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	s, b := start(t), broker(0, 0, markup)
	for i := range 99997 {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: fmt.Sprintf("topic-%05d", i)})
	}
	b.Group = markup
	s.ask(b, &messages.PutKV{Namespace: markup, Key: markup, Value: markup})
	s.await("summary", "100,000 topics")
	for hash, id := range map[string]string{
		"brokers": "brokers", "topics?topic=" + markup: "route", "kv?namespace=" + markup: "keys", "audit": "audit",
	} {
		s.visit("#/" + hash)
		s.await(id, markup)
		require.Zero(t, s.count("main img"))
		require.Less(t, s.count("*"), 500)
	}
}

func TestConsoleShowsTheController(t *testing.T) {
	s := start(t, func(s *messages.Settings) {
		s.EnableControllerInNamesrv, s.ControllerStorePath = true, t.TempDir()
		s.ControllerDLegerPeers, s.ControllerDLegerSelfID = "n0-127.0.0.1:9878", "n0"
	})
	s.visit("#/controller")
	s.await("controller", "There is no leader")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	port, err := remoting.ServeController(listener, s.ns.NameServer, nil)
	require.NoError(t, err)
	t.Cleanup(port.Close)
	require.Eventually(t, func() bool {
		return s.ns.Query(&messages.GetControllerMeta{}).(*messages.ControllerMeta).IsLeader
	}, patience, patience/1000)
	s.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"},
		&messages.ControllerHeartbeat{Cluster: "c", Group: "g", ID: 1, Addr: "127.0.0.1:1", Timeout: patience},
		&messages.ElectMaster{Group: "g", ID: 1})
	s.await("controller", "The leader is n0")
	s.await("groups", "no slave is alive")
	s.await("elections", "none → 1")
	s.photograph("controller")
	s.visit("#/audit")
	s.await("audit", "id 1 is the master in epoch 1")
}

func TestConsoleRefusesAVisitorWithAPage(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte("anonymous=none"), 0o600))
	s := start(t, func(s *messages.Settings) { s.AccessFile = path })
	require.Equal(t, "You cannot see this name server",
		evaluate[string](s.page, `document.querySelector("h1").textContent`))
	s.photograph("refused")
}

func TestConsoleNamesAStrangerAndItsLine(t *testing.T) {
	s := start(t)
	for _, from := range []string{"203.0.113.7:1", "[2001:db8::7]:1"} {
		request := httptest.NewRequest(http.MethodGet, "/metrics", http.NoBody)
		request.RemoteAddr = from
		s.handler.ServeHTTP(httptest.NewRecorder(), request)
	}
	s.await("problems", "outside trustedNetworks")
	s.await("strangers", "203.0.113.7 is not in trustedNetworks", "trustedNetworks=local,private,2001:db8::7")
	s.photograph("strangers")
}

func TestConsoleWithAKeyAndItsSecret(t *testing.T) {
	path := filepath.Join(t.TempDir(), "access")
	require.NoError(t, os.WriteFile(path, []byte("key.ops.role=read\nkey.ops.secret=s"), 0o600))
	ns := namesrvtest.Start(t, func(s *messages.Settings) { s.AccessFile = path })
	handler := web.New(ns.NameServer, nil, web.Config{})
	t.Cleanup(handler.Close)
	site := httptest.NewServer(handler)
	t.Cleanup(site.Close)
	open(t, strings.Replace(site.URL, "//", "//ops:s@", 1)).await("summary", "0 brokers")
}

func TestConsoleUnderAHostsPrefixAndName(t *testing.T) {
	ns := namesrvtest.Start(t)
	require.NoError(t, ns.PutKV(t.Context(), "n", "colour", "blue"))
	handler := web.New(ns.NameServer, nil, web.Config{HostNames: hostName})
	t.Cleanup(handler.Close)
	for path, mounted := range map[string]http.Handler{
		"/bare":   http.StripPrefix("/bare", handler),
		"/slash/": http.StripPrefix("/slash/", handler),
		"/ops/ns": http.StripPrefix("/ops", http.StripPrefix("/ns", handler)),
	} {
		t.Run(path, func(t *testing.T) {
			site := httptest.NewServer(mounted)
			t.Cleanup(site.Close)
			p := open(t, strings.Replace(site.URL, "127.0.0.1", hostName, 1)+path)
			p.visit("#/kv?namespace=n")
			p.await("keys", "blue")
			require.True(t,
				evaluate[bool](p, `document.images[0].naturalWidth > 0 && document.styleSheets[0].cssRules.length > 0`),
				"the icon and the style sheet")
		})
	}
}
