//go:build interop

package interop

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"
)

// proxiedSet is three of our servers that are peers and the controller's nodes. The audience apps has the
// group behind one address.
type proxiedSet struct {
	*controller
	servers []*nameServer
	// The clients of direct get real addresses, and those of apps the proxy's.
	direct, apps, http string
}

func startProxiedSet(t *testing.T, otherSettings ...string) *proxiedSet {
	const count = 3
	list := func(first int) string {
		return fmt.Sprintf("127.0.0.1:%d;127.0.0.1:%d;127.0.0.1:%d", first, first+1, first+2)
	}
	main, node, apps, http := freePorts(t, count), freePorts(t, count), freePorts(t, count), freePorts(t, count)
	groupPort := freePorts(t, 1)
	s := &proxiedSet{
		controller: controllerAt(t, node, node+1, node+2), direct: list(main), apps: list(apps), http: list(http),
	}
	for i := range count {
		dir := t.TempDir()
		addresses := writeLines(t, filepath.Join(dir, "addresses"),
			fmt.Sprint("apps.port=", apps+i), fmt.Sprintf("apps.map=%s>127.0.0.1:%d", group, groupPort))
		settings := append(controllerSettings(dir, i, node, node+1, node+2),
			"peers="+s.direct, "addressFile="+addresses, fmt.Sprint("httpAddress=127.0.0.1:", http+i))
		settings = append(settings, otherSettings...)
		s.servers = append(s.servers, startNameServerOn(t, main+i, settings, func(configFile string) *exec.Cmd {
			return exec.Command(binary, "-c", configFile)
		}))
	}
	s.awaitLeader()
	return s
}

// startProxy runs HAProxy with the configuration that the command prints.
func (s *proxiedSet) startProxy() *process {
	config := ourCommand(s.t, "haproxy", "apps", "-n", s.direct, "--httpAddress", s.http,
		"--checkPort", fmt.Sprint(freePorts(s.t, 1)))
	path := writeLines(s.t, filepath.Join(s.t.TempDir(), "haproxy.cfg"), config)
	proxy := start(s.t, exec.Command("haproxy", "-db", "-f", path))
	proxy.await("is DOWN") // That is the slave.
	return proxy
}

// startMember starts a broker with the settings that docs/failover.md advises. It also checks transactions sooner.
func (r *rocketMQ) startMember(s *proxiedSet) *broker {
	dir := r.t.TempDir()
	return r.startBroker(s.direct, -1, "enableControllerMode=true", "controllerAddr="+s.String(),
		"allAckInSyncStateSet=true", "haSendHeartbeatInterval=100",
		"transactionCheckInterval=5000", "transactionCheckMax=100",
		"storePathEpochFile="+filepath.Join(dir, "epochs"), "storePathBrokerIdentity="+filepath.Join(dir, "identity"))
}

// TestTheCostOfAFailover prints the table of docs/failover.md.
func TestTheCostOfAFailover(t *testing.T) {
	r, s := release(t, "5"), startProxiedSet(t)
	first := r.startMember(s)
	for _, topic := range []string{"plain", "ordered", "transactions"} {
		r.createTopic(s.servers[0], topic)
	}
	second := r.startMember(s)
	s.awaitInSync()
	s.startProxy()

	clients := r.startSteady()
	clients.startJava("send", "java", s.direct, "plain")
	clients.startJava("poll", "java-polling", s.direct, "plain")
	clients.startJava("send", "java-proxied", s.apps, "plain")
	clients.startJava("order", "java-ordered", s.apps, "ordered")
	clients.startJava("transact", "java-transactions", s.apps, "transactions")
	clients.startJava("consume", "java-consumer", s.apps, "plain")
	clients.startJava("consumeInOrder", "ordered-consumer", s.apps, "ordered")
	clients.startJava("consume", "transactions-consumer", s.apps, "transactions")
	clients.startGoProducer("go", s.direct, "plain")
	clients.startGoProducer("go-proxied", s.apps, "plain")
	clients.startGoConsumer("go-consumer", s.apps, "plain")
	plain := []string{"java", "go", "java-polling", "java-proxied", "go-proxied"}
	producers := append(slices.Clone(plain), "java-ordered", "java-transactions")
	consumers := []string{"java-consumer", "go-consumer", "ordered-consumer", "transactions-consumer"}
	clients.awaitFlow(producers, consumers)

	var periods []period
	measure := func(name string, event func()) {
		eventually(t, "a group that can fail over", func() bool {
			return strings.Contains(ourCommand(t, "controller", "status", "-a", s.String()), "ready")
		})
		from := time.Now().UnixMilli()
		event()
		clients.awaitFlow(producers, consumers)
		periods = append(periods, period{name, from, time.Now().UnixMilli()})
		// A broker that knew a consumer on two connections would give half of its queues to nobody.
		connections := r.admin(s.direct, "consumerConnection -g java-consumer")
		if count := strings.Count(connections, "@java-consumer"); count != 1 {
			t.Fatalf("after the %s:\n%s", name, connections)
		}
	}
	switchOver := func() {
		contains(t, ourCommand(t, "switchover", group, "--force", "-n", s.direct), "is now the master")
	}
	measure("switch", switchOver)
	measure("switch back", switchOver)
	measure("kill -9", func() { first.stop(syscall.SIGKILL) })
	first.boot(t)
	measure("kill -TERM", func() { second.stop(syscall.SIGTERM) })

	// The proxy keeps its choice without any name server.
	from := time.Now().UnixMilli()
	for _, server := range s.servers {
		server.stop(syscall.SIGKILL)
	}
	clients.awaitFlow(producers, consumers)
	periods = append(periods, period{"no name server", from, time.Now().UnixMilli()})
	for _, server := range s.servers {
		server.boot(t)
	}

	clients.stopSending()
	requireAllDelivered(clients, plain)
	result := clients.read()
	t.Log("\n" + costTable(result, periods, producers, consumers))
	for _, p := range periods {
		for _, name := range []string{"java-proxied", "go-proxied"} {
			if _, _, failed := result.cost(name, p); failed > 0 {
				t.Errorf("%s: %d sends of %s failed", p.name, failed, name)
			}
		}
	}
}

func costTable(r record, periods []period, producers, consumers []string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(name string, cell func(period) string) {
		cells := []string{name}
		for _, p := range periods {
			cells = append(cells, cell(p))
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	row("outage, failed sends, slowest send", func(p period) string { return p.name })
	for _, name := range producers {
		row(name, func(p period) string {
			outage, slowest, failed := r.cost(name, p)
			return fmt.Sprintf("%.2f s, %d, %.2f s", outage.Seconds(), failed, slowest.Seconds())
		})
	}
	row("longest delay of a message", func(p period) string { return p.name })
	for _, name := range consumers {
		row(name, func(p period) string { return fmt.Sprintf("%.2f s", r.delay(name, p).Seconds()) })
	}
	_ = table.Flush()
	return text.String()
}

// requireAllDelivered checks that every acknowledged message arrives, those of the ordered producer in order,
// and none whose transaction was rolled back.
func requireAllDelivered(clients *steady, plainProducers []string) {
	t := clients.t
	awaitAll := func(sender, receiver string, isDue func(int) bool) {
		clients.await(receiver+" to get all from "+sender, func(r record) bool {
			return r.missing(sender, receiver, isDue) == 0
		})
	}
	always, isCommitted := func(int) bool { return true }, func(number int) bool { return number%4 != 0 }
	for _, sender := range plainProducers {
		awaitAll(sender, "java-consumer", always)
		awaitAll(sender, "go-consumer", always)
	}
	awaitAll("java-ordered", "ordered-consumer", always)
	awaitAll("java-transactions", "transactions-consumer", isCommitted)

	result, next := clients.read(), 0
	for _, got := range result.receipts["ordered-consumer"] { // A message may come again, but none early.
		if got.number > next {
			t.Fatalf("the ordered message %d came before %d", got.number, next)
		}
		next = max(next, got.number+1)
	}
	for _, got := range result.receipts["transactions-consumer"] {
		if !isCommitted(got.number) {
			t.Fatalf("the transaction %d was rolled back, and its message delivered", got.number)
		}
	}
	for name, receipts := range result.receipts {
		t.Logf("%s got %d messages, repeats included", name, len(receipts))
	}
}

func TestASwitchoverThroughADrainFailsNoSend(t *testing.T) {
	r, s := release(t, "5"), startProxiedSet(t)
	r.startMember(s)
	r.startBroker(s.direct, 0, "brokerName=broker-b")
	s.servers[0].awaitMembers("broker-b", 1)
	r.createTopic(s.servers[0], "orders")
	slave := r.startMember(s)
	s.awaitInSync()

	clients, producers := r.startSteady(), []string{"java", "go"}
	clients.startJava("send", "java", s.direct, "orders")
	clients.startGoProducer("go", s.direct, "orders")
	clients.awaitFlow(producers, nil)
	java := r.startClient(s.direct) // It never repeats a send, which could hide a failure.
	java.do("stream", "orders", 0)
	java.do("reach", group, 10)

	from := time.Now().UnixMilli()
	progress := ourCommand(t, "switchover", group, "-n", s.servers[0].addr)
	t.Log("\n" + progress)
	contains(t, progress, "drained "+group, "ended the drain", slave.addr+" is now the master")
	java.do("reach", group, 10)
	clients.awaitFlow(producers, nil)
	for _, name := range producers {
		if _, _, failed := clients.read().cost(name, period{from: from, to: time.Now().UnixMilli()}); failed > 0 {
			t.Errorf("%d sends of %s failed", failed, name)
		}
	}
}
