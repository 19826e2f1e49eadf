package browsertest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func drain(group, reason string) messages.Request {
	return &messages.PutKV{Namespace: messages.DrainedNamespace, Key: group, Value: reason}
}

func connect(t *testing.T, addr string) *client.Client {
	c, err := client.New(addr, client.Config{})
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestConsoleTellsWhatADrainAndALostMasterMean(t *testing.T) {
	s := start(t)
	s.ask(broker(0, 0, "t1", "t2", "t3", "t4", "t5", "t6", "t7", "t8", "shared"), broker(1, 0, "shared"),
		broker(2, 0), broker(2, 1), leave(broker(2, 0)), drain("broker-00", "a new disk"))
	s.await("problems", "Something has failed", "a new disk", "t1, t2", "namesrv undrain broker-00 -n '127.0.0.1:")
	s.photograph("drain-now")
	s.visit("#/brokers")
	s.await("brokers", "drained: a new disk", "leaves 8 topics with no writable group",
		"the master 127.0.102.100:10911 left at 20", "(unregistered)")
	s.photograph("drain-brokers")
	s.click(`#brokers a[href*="stranded"]`)
	s.await("topics", "t8 · drained")
	require.Equal(t, 8, s.count("#topics li"))
	s.visit("#/topics")
	s.await("topics", "shared", "t1 · drained", "broker-02 · no master")
	require.NotContains(t, s.text("topics"), "shared ·")
	s.photograph("drain-topics")
}

func TestConsoleNamesRivalsAndMissingTopics(t *testing.T) {
	s := start(t)
	one, other, promoted := broker(0, 0), broker(0, 0), broker(1, 1, "copied")
	other.Addr, promoted.ID = "127.0.0.9:10911", 0
	s.ask(one, other, one, broker(1, 0, "copied", "not-copied"), broker(1, 1, "copied"), leave(broker(1, 0)), promoted)
	s.await("problems", "take id 0 in turn", "not-copied")
	s.visit("#/brokers")
	s.await("brokers", "127.0.0.9:10911 and 127.0.100.100:10911 take id 0 in turn", "lacks 1 topic: not-copied")
}

func TestConsoleLeadsFromACountToItsItems(t *testing.T) {
	s := start(t)
	group := func(name string, host int, id int64) *messages.RegisterBroker {
		b := broker(host, id, "t")
		b.Group = name
		return b
	}
	for i := range 60 {
		lost := group(fmt.Sprint("lost-", i), i, 0)
		s.ask(lost, leave(lost))
	}
	for i := range 40 {
		name := fmt.Sprint("g-", i)
		s.ask(group(name, 60+i, 0), group(name, 60+i, 1))
		if 1 <= i && i <= 10 {
			s.ask(leave(group(name, 60+i, 0)))
		}
	}
	s.await("problems", "and 5 more", "and 55 more")
	s.click(`a.more[href*="no-master"]`)
	s.awaitCount("#cases .cases li", 10)
	s.photograph("cases")
	s.click(`#cases a[href$="g-1"]`)
	s.await("brokers", "no master")
	require.Equal(t, 1, s.count("#brokers tbody tr"))

	s.visit("#/brokers")
	s.await("range", "1–50 of 100")
	s.choose("State", "lost")
	s.await("range", "1–50 of 60")
	s.choose("State", "no-master")
	s.awaitCount("#brokers tbody tr", 10)
	s.visit("#/brokers?search==lost-5")
	s.awaitCount("#brokers tbody tr", 1)
	s.await("brokers", "lost-5", "its last broker")
}

func TestConsoleFindsWhatIsSearchedFor(t *testing.T) {
	s := start(t)
	s.ask(broker(0, 0, "orders", "%DLQ%orders"), &messages.PutKV{Namespace: "far-away", Key: "colour", Value: "blue"})
	s.visit("#/topics")
	s.search("=orders" + kb.Enter)
	s.await("route", "Route of orders", "Writable")

	s.visit("#/kv")
	s.await("namespaces", "far-away")
	s.search("colo")
	s.await("keys", "far-away", "colour", "blue")
	s.photograph("kv-search")

	_, err := connect(t, s.port.Addr().String()).GetRoute(t.Context(), "orders ")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	_, err = connect(t, s.port.Addr().String()).RegisterBroker(t.Context(), broker(1, 0))
	require.NoError(t, err)
	s.visit("#/missing")
	s.await("missing", `"orders "`)
	s.visit("#/clients")
	s.awaitCount("#clients tbody tr", 2)
	s.choose("Kind", "broker")
	s.awaitCount("#clients tbody tr", 1)
	s.visit("#/audit?search=nowhere")
	s.await("audit", "No entry matches.")
}

func TestConsoleLocksItsControlsWhileItIsOutOfTouch(t *testing.T) {
	s := start(t)
	s.addFleet()
	s.visit("#/brokers")
	s.await("brokers", "broker-39")
	s.isFrozen.Store(true)
	s.search("broker-01")
	s.await("notice", "The server is not answering")
	require.Equal(t, 40, s.count("#brokers tbody tr"))
	require.Equal(t, 1, s.count("#search:disabled"))
	require.Empty(t, evaluate[string](s.page, `document.getElementById("search").value`), "the rows are not narrowed")
	s.photograph("locked")
	s.visit("#/topics")
	s.await("console", "This page has not been loaded.")
}

func TestConsoleFitsLongNamesOnEveryScreen(t *testing.T) {
	const pod = "rocketmq-broker-a-0.rocketmq-broker-headless.messaging-production.svc.cluster.local:10911"
	long := strings.Repeat("payments_settlement_", 4)[:74]
	s := start(t)
	for i := range 12 {
		b := broker(i, 0, long)
		b.Addr = fmt.Sprint(i, pod)
		s.ask(b)
	}
	master, slave := broker(20, 0, "t"), broker(20, 1, "t")
	for i, b := range []*messages.RegisterBroker{master, slave} {
		b.Group, b.Cluster, b.Addr, b.Topics = long, long, fmt.Sprint("x", i, pod), broker(0, 0).Topics
	}
	s.ask(drain("broker-00", long), master, slave, leave(master))
	c := connect(t, s.port.Addr().String())
	require.NoError(t, c.PutKV(t.Context(), long, long, long))
	_, err := c.GetRoute(t.Context(), long+"2")
	require.ErrorIs(t, err, messages.ErrNoTopic)
	for _, width := range []int64{390, 768, 900, 1024, 1120, 1280} {
		s.do(chromedp.EmulateViewport(width, 700))
		for _, view := range [][3]string{
			{"", "problems", long}, {"brokers", "brokers", pod}, {"kv?search=pay", "keys", long},
			{"clients", "clients", "GO"}, {"missing", "missing", long}, {"audit", "audit", "put-kv"},
			{"topics", "topics", long},
		} {
			s.visit("#/" + view[0])
			s.await(view[1], view[2])
			s.photograph(fmt.Sprintf("long-%d-%s", width, view[1]))
			require.Empty(t, s.cutOff(), "%s at %d px", view[0], width)
			require.Empty(t, s.brokenWords(), "%s at %d px", view[0], width)
		}
		s.click("#topics li:last-child a")
		s.await("route", "Writable", pod)
		s.photograph(fmt.Sprintf("long-%d-route", width))
		s.requireOnScreen("#route .good")
		require.Empty(t, s.cutOff(), "a route at %d px", width)
	}
}

func TestConsoleOpensAValueWhereItIs(t *testing.T) {
	s, long := start(t), strings.Repeat("0123456789", 299)+"is-the-end"
	for i := range 50 {
		s.ask(&messages.PutKV{Namespace: "n", Key: fmt.Sprintf("key-%02d", i), Value: long})
	}
	s.visit("#/kv?namespace=n")
	s.click("#keys tr:nth-child(45) a")
	s.await("value", long)
	s.requireOnScreen("#value")
	require.Equal(t, "value", evaluate[string](s.page, "document.activeElement.id"))
	require.Contains(t, evaluate[string](s.page, `document.activeElement.closest("tr").textContent`), "key-44")
	s.photograph("kv-value")
}
