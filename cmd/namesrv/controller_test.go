package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// controlled is a set whose members are also the nodes of a controller.
type controlled struct {
	*set
	addrs []string // Of the controller's ports.
	nodes []*client.Client
}

func newControlled(t *testing.T, count int, flags ...string) *controlled {
	c := &controlled{set: newSet(t, count)}
	var peers []string
	for i := range count {
		addr := reusableAddress(t)
		c.addrs = append(c.addrs, addr)
		c.nodes = append(c.nodes, connect(t, addr, client.Config{}))
		peers = append(peers, fmt.Sprintf("n%d-%s", i, addr))
	}
	for i, m := range c.members {
		m.flags = []string{
			"--enableControllerInNamesrv", "--controllerDLegerPeers", strings.Join(peers, ";"),
			"--controllerDLegerSelfId", fmt.Sprint("n", i), "--controllerStorePath", m.dir,
		}
		m.flags = append(m.flags, flags...)
	}
	c.start()
	for _, node := range c.nodes { // A leader needs only a majority to have the log.
		c.await("a log", func() bool {
			status, err := node.GetControllerStatus(t.Context())
			return err == nil && status.Raft.Group != ""
		})
	}
	return c
}

func (c *controlled) command(args ...string) string {
	c.t.Helper()
	output, err := command(slices.Concat([]string{"controller"}, args, []string{"-a", strings.Join(c.addrs, ";")})...)
	require.NoError(c.t, err, output)
	return output
}

func (c *controlled) requireStale(cause string) {
	c.t.Helper()
	output, err := command("controller", "status", "-n", c.members[0].addr)
	require.Error(c.t, err, output)
	require.Contains(c.t, output, cause)
}

// leading waits for a leader whose status holds.
func (c *controlled) leading(
	holds func(*messages.ControllerStatus) bool,
) (leader int, status *messages.ControllerStatus) {
	c.t.Helper()
	c.await("the controller's leader", func() bool {
		for leader = range c.nodes {
			var err error
			status, err = c.nodes[leader].GetControllerStatus(c.t.Context())
			if err == nil && status.IsLeader && holds(status) {
				return true
			}
		}
		return false
	})
	return leader, status
}

func isWhole(status *messages.ControllerStatus) bool { return status.Raft.Problem == "" }

func (c *controlled) ask(request messages.Request) {
	c.t.Helper()
	leader, _ := c.leading(func(*messages.ControllerStatus) bool { return true })
	_, err := c.nodes[leader].Ask(c.t.Context(), request)
	require.NoError(c.t, err)
}

func (c *controlled) awaitMaster(id int64, epoch int32) {
	c.t.Helper()
	_, status := c.leading(func(s *messages.ControllerStatus) bool {
		isConfirmed := len(s.Groups) > 0 && !s.Groups[0].Unconfirmed
		return isConfirmed && s.Groups[0].MasterID == id && s.Groups[0].Member(id).Alive
	})
	require.Equal(c.t, epoch, status.Groups[0].MasterEpoch)
}

func (c *controlled) heartbeat(id int64) (kill func()) { return c.heartbeatWithLog(id, 0, 0) }

// heartbeatWithLog goes to every node until kill. Like a real broker, it hangs up on a
// node that does not answer, and dials again.
func (c *controlled) heartbeatWithLog(id int64, epoch int32, offset int64) (kill func()) {
	ctx, kill := context.WithCancel(c.t.Context())
	heartbeat := &messages.ControllerHeartbeat{
		Cluster: "c", Group: "g", Addr: fmt.Sprint("127.0.0.1:", id), ID: id, Timeout: 4 * time.Second, Epoch: epoch,
		MaxOffset: offset,
	}
	for _, addr := range c.addrs {
		node, err := client.New(addr, client.Config{Timeout: 5 * time.Second})
		require.NoError(c.t, err)
		go func() {
			defer node.Close()
			for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
				_, _ = node.Ask(ctx, heartbeat)
			}
		}()
	}
	return kill
}

// addPair returns the way to kill the master, which has id 1.
func (c *controlled) addPair() (killMaster func()) {
	for id := range int64(2) {
		c.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: id + 1, CheckCode: fmt.Sprint("127.0.0.1:", id+1, ";0")})
	}
	killMaster = c.heartbeat(1)
	c.heartbeat(2)
	c.leading(func(s *messages.ControllerStatus) bool {
		return !slices.ContainsFunc(s.Groups[0].Members, func(m messages.SyncMember) bool { return !m.Alive })
	})
	c.ask(&messages.ElectMaster{Group: "g", ID: 1})
	c.ask(&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: []int64{1, 2}})
	return killMaster
}

func TestTheControllerFailsOverAfterEveryDiskIsReplacedAndItsLeaderIsKilled(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	killMaster := c.addPair()
	for _, node := range c.nodes { // Two nodes are enough to serve, so the third may not have the log yet.
		c.await("every node's vote", func() bool {
			status, err := node.GetControllerStatus(t.Context())
			return err == nil && isWhole(status)
		})
	}
	for _, m := range c.members {
		httpAddress := reusableAddress(t)
		m.flags = append(m.flags, "--httpAddress", httpAddress)
		m.replace()
		c.await("readiness", func() bool { return isReady(t, httpAddress) })
	}
	c.awaitMaster(1, 1)
	leader, _ := c.leading(isWhole)
	c.members[leader].kill()
	killMaster()
	c.awaitMaster(2, 2)
	c.leading(func(s *messages.ControllerStatus) bool { return slices.Equal(s.Absent, c.addrs[leader:leader+1]) })
	report, err := command("controller", "status", "-a", strings.Join(c.addrs, ";"))
	require.Error(t, err)
	require.Regexp(t, `c +g +2 at 127.0.0.1:2 +2 +2 +2 +not now: no slave is alive`, report)
	require.Regexp(t, c.addrs[leader]+` +absent`, report)
}

func TestFullPortsDoNotKeepALeaderFromBeingElected(t *testing.T) {
	t.Parallel()
	const maxConnections = 16
	c := newControlled(t, 3, "--maxConnections", fmt.Sprint(maxConnections))
	c.leading(isWhole)
	for _, node := range c.nodes { // The test's own connections must be open by then.
		_, err := node.GetControllerMeta(t.Context())
		require.NoError(t, err)
	}
	leader, _ := c.leading(isWhole)
	c.members[leader].signal(syscall.SIGSTOP) // Its connections keep their places.
	for i, addr := range c.addrs {
		for tries, isFull := 0, i == leader; !isFull; tries++ {
			require.LessOrEqual(t, tries, maxConnections)
			_, err := connect(t, addr, client.Config{}).GetControllerMeta(t.Context())
			isFull = err != nil
		}
	}
	c.nodes = slices.Delete(c.nodes, leader, leader+1)
	c.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"})
}

func TestAPausedControllerDeposesNobody(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c := newControlled(t, 1)
	c.addPair()
	c.members[0].signal(syscall.SIGSTOP)
	time.Sleep(6 * time.Second) // Beyond the brokers' timeout, and the time that they wait for a reply.
	c.members[0].signal(syscall.SIGCONT)
	c.await("the end of the grace", func() bool {
		status, err := c.members[0].GetStatus(t.Context())
		return err == nil && !status.Recovering
	})
	c.awaitMaster(1, 1)
	require.Contains(t, c.command("elect", "g", "2"), "2 at 127.0.0.1:2 is now the master of g, in epoch 2")
	require.Contains(t, c.command("elect", "g", "2"), "is already")
}

func TestOneSurvivorMakesANewController(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	killMaster := c.addPair()
	leader, _ := c.leading(isWhole)
	c.kill()
	killMaster()
	survivor := c.members[leader]
	report, err := survivor.offline(append([]string{"controller", "detach"}, survivor.flags...)...)
	require.NoError(t, err, report)
	for _, m := range c.members {
		if m == survivor {
			m.start()
		} else {
			m.replace()
		}
	}
	c.leading(func(s *messages.ControllerStatus) bool { return isWhole(s) && s.Raft.Voters == 3 })
	survivor.kill()

	// The survivor cannot know whether 2 was still in sync when 1 died.
	c.leading(func(s *messages.ControllerStatus) bool { return slices.Equal(s.Groups[0].Awaited, []int64{1}) })
	report, err = command("controller", "elect", "g", "2", "-a", strings.Join(c.addrs, ";"))
	require.Error(t, err)
	require.Contains(t, report, "waits for a heartbeat from 1 at 127.0.0.1:1")
	require.Contains(t, c.command("elect", "--unclean", "g", "2"),
		"2 at 127.0.0.1:2 is now the master of g, in epoch 1001")
}

func TestLostStateIsNoticedAndRestored(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c, export := newControlled(t, 1), filepath.Join(t.TempDir(), "export.json")
	c.addPair()
	c.command("export", export)
	c.members[0].replace()
	c.leading(func(s *messages.ControllerStatus) bool { return len(s.Groups) == 1 })
	c.requireStale("in a group that the controller does not know")
	require.Contains(t, c.command("restore", export), "restored 1 groups")
	c.awaitMaster(1, 1)

	c.flags = []string{"--controllerImportFile", export}
	c.members[0].replace()
	c.awaitMaster(1, 1)
	report, err := command("controller", "restore", export, "-a", c.addrs[0])
	require.Error(t, err)
	require.Contains(t, report, "has held groups")
}
