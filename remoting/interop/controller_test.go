//go:build interop

package interop

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// controllerSettings are those of RocketMQ's sample files, for the node at ports[self].
func controllerSettings(store string, self int, ports ...int) []string {
	var peers []string
	for i, port := range ports {
		peers = append(peers, fmt.Sprintf("n%d-127.0.0.1:%d", i, port))
	}
	return []string{
		"enableControllerInNamesrv = true", "controllerDLegerGroup = group1",
		"controllerDLegerPeers = " + strings.Join(peers, ";"),
		fmt.Sprint("controllerDLegerSelfId = n", self), "controllerStorePath = " + store, "mappedFileSize = 16777216",
	}
}

// controller is a set of controller nodes, as a client sees them.
type controller struct {
	t     *testing.T
	addrs []string
}

func controllerAt(t *testing.T, ports ...int) *controller {
	c := &controller{t: t}
	for _, port := range ports {
		c.addrs = append(c.addrs, fmt.Sprint("127.0.0.1:", port))
	}
	return c
}

func (c *controller) String() string { return strings.Join(c.addrs, ";") }

func (c *controller) connect(node int) *client.Client {
	connection, err := client.New(c.addrs[node], client.Config{})
	must(c.t, err)
	c.t.Cleanup(connection.Close)
	return connection
}

// await waits until holds is true of the group's state on the leader, and returns both.
func (c *controller) await(what string, holds func(g *messages.SyncState) bool) (leader int, g messages.SyncState) {
	c.t.Helper()
	eventually(c.t, what, func() bool {
		for leader = range c.addrs {
			connection := c.connect(leader)
			states, err := connection.ListSyncStates(c.t.Context(), group)
			connection.Close()
			if err == nil {
				g = append(states.Groups, messages.SyncState{})[0]
				return holds(&g)
			}
		}
		return false
	})
	return leader, g
}

func (c *controller) awaitLeader() int {
	leader, _ := c.await("a leader", func(*messages.SyncState) bool { return true })
	return leader
}

func (c *controller) awaitInSync() messages.SyncState {
	c.t.Helper()
	_, g := c.await("two live brokers in sync", func(g *messages.SyncState) bool {
		return len(g.Set) == 2 && g.Members[0].Alive && g.Members[1].Alive
	})
	return g
}

// pairOfBrokers is a master and its slave.
type pairOfBrokers struct {
	*controller
	master, slave *broker
	ns            *nameServer
	java          *javaClient

	startEmptyBroker func() *broker
}

func (r *rocketMQ) startPair(ns *nameServer, nameServers string, c *controller) *pairOfBrokers {
	start := func() *broker {
		dir := r.t.TempDir()
		return r.startBroker(nameServers, -1, "enableControllerMode=true", "controllerAddr="+c.String(),
			"allAckInSyncStateSet=true",
			"storePathEpochFile="+filepath.Join(dir, "epochs"),
			"storePathBrokerIdentity="+filepath.Join(dir, "identity"),
			"controllerHeartBeatTimeoutMills=6000", "syncBrokerMetadataPeriod=2000",
			"syncControllerMetadataPeriod=2000", "checkSyncStateSetPeriod=1000")
	}
	p := &pairOfBrokers{controller: c, ns: ns, master: start(), startEmptyBroker: start}
	p.awaitRoute()
	r.createTopic(ns, "orders")
	p.slave = start()
	p.java = r.startClient(nameServers)
	p.awaitSends()
	p.slave.awaitTopic("orders") // It is in sync at once, but first copies topics after ten seconds.
	return p
}

func (p *pairOfBrokers) awaitRoute() {
	p.t.Helper()
	eventually(p.t, "the master in the route", func() bool { return p.ns.members(group)[0] == p.master.addr })
}

func (p *pairOfBrokers) awaitSends() {
	p.t.Helper()
	p.awaitInSync()
	p.awaitRoute()
	p.java.do("anew", "orders", 5)
}

// failOver loses the master, sends through the slave, and has the old master rejoin.
func (p *pairOfBrokers) failOver(signal syscall.Signal) {
	p.t.Helper()
	p.master, p.slave = p.slave, p.master
	p.slave.signal(signal)
	lost := time.Now()
	p.await("the slave to be elected", func(g *messages.SyncState) bool {
		return g.Member(g.MasterID).Addr == p.master.addr
	})
	elected := time.Since(lost)
	p.awaitRoute()
	p.t.Logf("%v: elected after %v, and in the route after %v", signal, elected, time.Since(lost))
	eventually(p.t, "the new master in the topic's route", func() bool {
		return p.ns.members("orders")[0] == p.master.addr
	})
	p.java.do("anew", "orders", 5)
	if signal == syscall.SIGSTOP {
		p.slave.signal(syscall.SIGCONT)
	} else {
		p.slave.boot(p.t)
	}
	p.awaitSends()
}

func (p *pairOfBrokers) requireNobodyDeposed(before messages.SyncState) {
	p.t.Helper()
	after := p.awaitInSync()
	if after.MasterID != before.MasterID || after.MasterEpoch != before.MasterEpoch {
		p.t.Fatalf("the group was %+v, and is %+v", before, after)
	}
}

// ourCommand fails the test unless the command succeeds.
func ourCommand(t *testing.T, args ...string) string {
	t.Helper()
	output, err := exec.Command(binary, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("namesrv %v: %v\n%s", args, err, output)
	}
	return string(output)
}

func TestBrokersFailOverUnderThreeOfOurs(t *testing.T) {
	r, store, port := release(t, "5"), t.TempDir(), freePorts(t, 3)
	ports := []int{port, port + 1, port + 2}
	c, ns := controllerAt(t, ports...), startOurs(t)
	var nodes []*nameServer
	for i := range ports {
		nodes = append(nodes, startOurs(t, controllerSettings(store, i, ports...)...))
	}
	p := r.startPair(ns, ns.addr, c)
	p.failOver(syscall.SIGSTOP)

	leader := nodes[c.awaitLeader()]
	leader.stop(syscall.SIGKILL)
	p.failOver(syscall.SIGKILL)
	leader.boot(t)

	before := c.awaitInSync()
	for _, node := range nodes {
		node.stop(syscall.SIGKILL)
	}
	for _, node := range nodes {
		node.boot(t)
	}
	c.awaitLeader()
	time.Sleep(12 * time.Second) // Longer than a new leader waits for a master.
	p.requireNobodyDeposed(before)

	admin := func(command string) string { return r.admin(ns.addr, command+" -a "+c.addrs[0]) }
	slaveID := 3 - before.MasterID
	contains(t, admin("getControllerMetaData"), "group1", "n2:"+c.addrs[2],
		"#ControllerLeaderAddress\t"+c.addrs[c.awaitLeader()])
	for _, which := range []string{"-c " + cluster, "-b " + group} {
		contains(t, admin("getSyncStateSet "+which), "#MasterAddr\t"+p.master.addr, "#SyncStateSetNums\t2")
	}
	contains(t, admin("updateControllerConfig -k enableElectUncleanMaster -v true"), "success")
	config := strings.Fields(admin("getControllerConfig"))
	if config[slices.Index(config, "enableElectUncleanMaster")+2] != "true" {
		t.Fatalf("the setting has not changed: %v", config)
	}
	contains(t, admin(fmt.Sprintf("electMaster -c %s -bn %s -b %d", cluster, group, slaveID)),
		"#BrokerMasterAddr\t"+p.slave.addr, "#MasterEpoch")
	p.master, p.slave = p.slave, p.master
	p.awaitSends()
	contains(t, ourCommand(t, "controller", "status", "-a", c.String()), p.master.addr, "ready", "designated",
		"timeout", "disconnected")

	p.slave.stop(syscall.SIGKILL)
	c.await("the slave's death", func(g *messages.SyncState) bool { return !g.Member(before.MasterID).Alive })
	contains(t, admin(fmt.Sprintf("cleanBrokerMetadata -c %s -bn %s -b %d", cluster, group, before.MasterID)),
		"success")
	c.await("one member", func(g *messages.SyncState) bool { return len(g.Members) == 1 })
}

func TestAClusterMovesFromJavasControllerAndBack(t *testing.T) {
	r, store, port, export := release(t, "5"), t.TempDir(), freePorts(t, 1), filepath.Join(t.TempDir(), "export.json")
	c, ns := controllerAt(t, port), startOurs(t)
	java := r.startNameServer(controllerSettings(store, 0, port)...)
	c.awaitLeader()
	p := r.startPair(ns, ns.addr, c)
	contains(t, ourCommand(t, "controller", "elect", group, "2", "-n", java.addr), "is now the master")
	p.master, p.slave = p.slave, p.master
	p.awaitSends()
	contains(t, ourCommand(t, "health", "-a", c.String(), "-n", ns.addr), "it is Java's controller")
	contains(t, ourCommand(t, "controller", "status", "-a", c.String(), "-n", ns.addr), p.master.addr, "ready")

	before := c.awaitInSync()
	ourCommand(t, "controller", "export", export, "-a", c.String(), "-n", ns.addr)
	java.stop(syscall.SIGKILL)
	ourCommand(t, "controller", "verify", export, "-n", ns.addr)
	ours := startOurs(t, append(controllerSettings(store, 0, port), "controllerImportFile = "+export)...)
	p.requireNobodyDeposed(before)
	p.failOver(syscall.SIGSTOP)

	before = c.awaitInSync()
	ourCommand(t, "controller", "export", export, "-a", c.String())
	must(t, os.RemoveAll(filepath.Join(store, "dledger-n0")))
	hidden := freePorts(t, 1)
	java = r.startNameServer(controllerSettings(store, 0, hidden)...)
	controllerAt(t, hidden).awaitLeader()
	restore := start(t, exec.Command(binary, "controller", "restore", export, "-a", controllerAt(t, hidden).String()))
	restore.await("restored 1 groups")
	java.stop(syscall.SIGKILL)
	restore.await("The controller has stopped")
	ours.stop(syscall.SIGTERM)
	ourCommand(t, "controller", "verify", export, "-n", ns.addr)
	r.startNameServer(controllerSettings(store, 0, port)...)
	p.requireNobodyDeposed(before)
	p.failOver(syscall.SIGSTOP)
}
