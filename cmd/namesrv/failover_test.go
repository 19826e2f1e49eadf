package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// register makes the broker 127.0.0.1:port a member of a group on every server. A master's epoch is its port,
// which suits a group whose master changes once, from 1 to 2.
func (c *controlled) register(group string, port, id int64, topics ...string) {
	b := &messages.RegisterBroker{Cluster: "c", Group: group, ID: id, Addr: fmt.Sprint("127.0.0.1:", port)}
	b.Version.StateVersion, b.Version.Counter = port, int64(len(topics))
	for _, name := range append(topics, group) {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: name, ReadQueues: 1, WriteQueues: 1, Perm: 6})
	}
	for _, m := range c.members {
		_, err := m.RegisterBroker(c.t.Context(), b)
		require.NoError(c.t, err)
	}
}

// onServers adds the first name server to a command, which must find the others and the controller.
func (c *controlled) onServers(args ...string) []string { return append(args, "-n", c.members[0].addr) }

func (c *controlled) requireRefused(cause string, args ...string) {
	c.t.Helper()
	output, err := command(c.onServers(args...)...)
	require.Error(c.t, err, output)
	require.Contains(c.t, output, cause)
}

func (c *controlled) drainedServers() (count int) {
	for _, m := range c.members {
		if _, err := m.GetKV(c.t.Context(), messages.DrainedNamespace, "g"); err == nil {
			count++
		}
	}
	return count
}

// runningCommand is a command whose progress a test follows.
type runningCommand struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Reader
}

func (c *controlled) begin(args ...string) *runningCommand {
	cmd := exec.CommandContext(c.t.Context(), "namesrv", c.onServers(args...)...)
	output, err := cmd.StdoutPipe()
	require.NoError(c.t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(c.t, cmd.Start())
	return &runningCommand{cmd, c.t, bufio.NewReader(output)}
}

func (r *runningCommand) await(text string) {
	r.t.Helper()
	for seen := ""; !strings.Contains(seen, text); {
		line, err := r.output.ReadString('\n')
		seen += line
		require.NoError(r.t, err, "want %q in %s", text, seen)
	}
}

func TestASwitchoverChecksDrainsElectsAndUndrains(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 2, "--orderMessageEnable")
	c.addPair()
	c.register("g", 1, 0, "old", "new")
	c.register("g", 2, 2, "old")
	require.Contains(t, c.command("status"), "the broker 2 lacks new")
	c.requireRefused("has copied these topics: new", "switchover", "g", "--force", "--readyTimeout", "0s")
	c.requireRefused("no member with the id 7", "switchover", "g", "--to", "7")
	c.requireRefused("the nearest is g", "switchover", "G")

	waiting := c.begin("switchover", "g")
	waiting.await("waiting up to")
	c.register("g", 2, 2, "old", "new")
	waiting.await("g is the only writable group of these topics: new, old")
	waiting.await("add --force")
	require.Error(t, waiting.Wait())
	require.Contains(t, c.command("status"), "ready")

	c.register("other", 3, 0, "old", "new")
	require.NoError(t, c.members[0].PutKV(t.Context(), messages.OrderNamespace, "old", "g:1;other:1"))
	c.requireRefused("would break the order of messages in these topics: old", "switchover", "g")
	require.NoError(t, c.members[0].DeleteKV(t.Context(), messages.OrderNamespace, "old"))
	interrupted := c.begin("switchover", "g", "--wait", "1h")
	interrupted.await("waiting 1h")
	require.Equal(t, 2, c.drainedServers())
	require.NoError(t, interrupted.Process.Signal(os.Interrupt))
	interrupted.await("interrupted; the master has not changed")
	require.Error(t, interrupted.Wait())
	require.Zero(t, c.drainedServers())
	c.awaitMaster(1, 1)

	completed := c.begin("switchover", "g", "--wait", "0s")
	completed.await("elected the broker 2 in epoch 2")
	require.Equal(t, 2, c.drainedServers(), "until the routes have the new master")
	c.register("g", 2, 0, "old", "new")
	completed.await("2 at 127.0.0.1:2 is now the master of g")
	require.NoError(t, completed.Wait())
	require.Zero(t, c.drainedServers())
	c.requireRefused("is not in sync", "switchover", "g", "--force", "--readyTimeout", "0s")
}

func TestADecommissionLeavesNothingOfAGroup(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 2)
	c.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"})
	c.register("g", 1, 0, "t")
	c.requireRefused("g still has brokers: 127.0.0.1:1", "decommission", "g", "--force")
	for _, m := range c.members {
		_, err := m.Ask(t.Context(), &messages.UnregisterBroker{Cluster: "c", Group: "g", Addr: "127.0.0.1:1"})
		require.NoError(t, err)
	}
	awaitFleets := func(what string, holds func(*messages.Fleet) bool) {
		c.awaitEach(what, func(m *member) bool {
			fleet, err := m.GetFleet(t.Context())
			return err == nil && holds(fleet)
		})
	}
	awaitFleets("the alarm", func(f *messages.Fleet) bool { return len(f.Lost) == 1 })
	c.requireRefused("g was not drained", "decommission", "g")

	require.NoError(t, c.members[0].PutKV(t.Context(), messages.DrainedNamespace, "g", ""))
	output, err := command(c.onServers("decommission", "g")...)
	require.NoError(t, err, output)
	awaitFleets("no problem", func(f *messages.Fleet) bool { return len(f.Lost)+len(f.Drained) == 0 })
	leader, _ := c.leading(func(s *messages.ControllerStatus) bool { return len(s.Groups) == 0 })

	comeback := &messages.RegisterID{Cluster: "c", Group: "g", ID: 1, Addr: "127.0.0.1:1"}
	_, err = c.nodes[leader].Ask(t.Context(), comeback)
	require.ErrorIs(t, err, messages.ErrNotRegistered)
	c.await("the warning", func() bool { return strings.Contains(c.members[leader].log(), "127.0.0.1:1 has the id 1") })
}

func TestAMasterThatOnlyAFollowerHearsStays(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c := newControlled(t, 3)
	leader, _ := c.leading(isWhole)
	follower := (leader + 1) % 3
	only := func(node int) *controlled {
		return &controlled{set: c.set, addrs: c.addrs[node : node+1], nodes: c.nodes}
	}
	killAtLeader, killAtFollower := only(leader).addPair(), only(follower).heartbeat(1)
	c.await("the follower to hear the master", func() bool {
		heard, err := c.nodes[follower].Ask(t.Context(), &messages.ListHeard{})
		return err == nil && len(heard.(*messages.Heard).Brokers) > 0
	})
	killAtLeader()
	_, status := c.leading(func(s *messages.ControllerStatus) bool {
		return strings.Contains(s.Groups[0].Obstacle, "the broker 1 at 127.0.0.1:1 is not heard by")
	})
	require.Equal(t, []int64{1, 1}, []int64{status.Groups[0].MasterID, int64(status.Groups[0].MasterEpoch)})
	require.Contains(t, status.Groups[0].Obstacle, "controllerAddr")
	killAtFollower()
	c.awaitMaster(2, 2)
}

func TestEveryServerTurnsTheOldMasterOffAtTheElection(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	var httpAddresses []string
	for _, m := range c.members {
		httpAddress := reusableAddress(t)
		httpAddresses = append(httpAddresses, httpAddress)
		m.flags = append(m.flags, "--httpAddress", httpAddress)
		m.stop()
		m.start()
	}
	c.addPair()
	c.register("g", 1, 0, "t")
	check := func(server, query string) int {
		response, err := http.Get("http://" + server + "/api/v1/master?group=g&addr=127.0.0.1:" + query)
		if err != nil {
			return 0
		}
		_, _ = io.Copy(io.Discard, response.Body)
		_ = response.Body.Close()
		return response.StatusCode
	}
	awaitAll := func(servers []string, query string, want int) {
		c.await(fmt.Sprint(want, " for ", query), func() bool {
			return !slices.ContainsFunc(servers, func(server string) bool { return check(server, query) != want })
		})
	}
	awaitAll(httpAddresses, "1", http.StatusOK)

	c.command("elect", "g", "2")
	for _, server := range httpAddresses { // The routes still have the old master.
		require.Equal(t, http.StatusConflict, check(server, "1&known=true"))
	}
	c.register("g", 2, 0, "t")
	awaitAll(httpAddresses, "2&known=false", http.StatusOK)

	c.members[0].kill()
	c.members[1].kill()
	awaitAll(httpAddresses[2:], "2", http.StatusServiceUnavailable)
}

func TestTheProxysConfigurationHasEveryMemberAndNoStrayText(t *testing.T) {
	t.Parallel()
	path, httpAddress := filepath.Join(t.TempDir(), "addresses"), reusableAddress(t)
	const odd = `$x"#%é`
	require.NoError(t, os.WriteFile(path, []byte(
		"apps.clients=192.0.2.0/24\napps.map=g>mq.example.com:30911, "+odd+">mq.example.com:30912"), 0o600))
	c := newControlled(t, 1, "--addressFile", path, "--httpAddress", httpAddress)
	for id := range int64(2) { // Neither is running.
		c.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: id + 1, CheckCode: fmt.Sprint("127.0.0.1:", id+1, ";0")})
	}
	c.requireRefused(`no audience "app", only apps`, "haproxy", "app")
	c.requireRefused("which has no broker", "haproxy", "apps")
	c.register(odd, 3, 0, "t")
	config, err := command(c.onServers("haproxy", "apps", "--httpAddress", httpAddress)...)
	require.NoError(t, err, config)
	for _, want := range []string{
		"listen group1-_x_\n\tbind :30912", "group=%%24x%%22%%23%%25%%C3%%A9&", "listen group2-g\n\tbind :30911",
		"server 127.0.0.1:1 127.0.0.1:1 check", "server 127.0.0.1:2 127.0.0.1:2 check", "server " + httpAddress,
	} {
		require.Contains(t, config, want)
	}
	require.NotContains(t, config, "does not answer checks")

	stray := &messages.RegisterBroker{Cluster: "c", Group: odd, ID: 1, Addr: "127.0.0.1\nlisten x:4"}
	_, err = c.members[0].RegisterBroker(t.Context(), stray)
	require.NoError(t, err)
	c.requireRefused("is not host:port", "haproxy", "apps", "--httpAddress", httpAddress)
}
