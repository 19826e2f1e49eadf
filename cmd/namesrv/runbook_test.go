package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// operated is a set with replicateKv and a controller, which the tests treat as the runbook says. It has
// a key, a drain, and a group "g" whose members 1 and 2 send heartbeats.
type operated struct {
	*controlled
}

// newOperated has addresses for count servers, and runs the first few.
func newOperated(t *testing.T, count, running int) *operated {
	o := &operated{controlled: &controlled{set: newSet(t, count, "--replicateKv")}}
	for range count {
		addr := reusableAddress(t)
		o.addrs, o.nodes = append(o.addrs, addr), append(o.nodes, connect(t, addr, client.Config{}))
	}
	for i := range running {
		o.configure(i, o.members[:running]...)
		o.members[i].start()
	}
	o.awaitHealth()
	o.run("kv", "put", "n", "k", "v")
	o.run("drain", "old", "--force", "--reason", "a new disk")
	for id := range int64(2) {
		o.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: id + 1, CheckCode: fmt.Sprintf("127.0.0.1:%d;0", id+1)})
		o.heartbeat(id + 1)
	}
	o.ask(&messages.ElectMaster{Group: "g", ID: 1})
	o.awaitMaster(1, 1)
	return o
}

// configure gives a server the lists for its next start.
func (o *operated) configure(i int, listed ...*member) {
	var nodes []string
	for _, other := range listed {
		index := slices.Index(o.members, other)
		nodes = append(nodes, fmt.Sprintf("n%d-%s", index, o.addrs[index]))
	}
	o.members[i].listed = listed
	o.members[i].flags = []string{
		"--enableControllerInNamesrv", "--controllerDLegerPeers", strings.Join(nodes, ";"),
		"--controllerDLegerSelfId", fmt.Sprint("n", i),
	}
}

// try runs a command on the servers that the first running one lists.
func (o *operated) try(args ...string) (string, error) {
	var list []string
	first := o.members[slices.IndexFunc(o.members, func(m *member) bool { return m.cmd != nil })]
	for _, m := range first.listed {
		list = append(list, m.addr)
	}
	return command(append(args, "-n", strings.Join(list, ";"))...)
}

func (o *operated) run(args ...string) string {
	o.t.Helper()
	output, err := o.try(args...)
	require.NoError(o.t, err, output)
	return output
}

func (o *operated) fails(want string, args ...string) {
	o.t.Helper()
	output, err := o.try(args...)
	require.Error(o.t, err, output)
	require.Contains(o.t, output, want)
}

func (o *operated) health() (health messages.Health) {
	output, _ := o.try("health", "--json")
	require.NoError(o.t, json.NewDecoder(strings.NewReader(output)).Decode(&health), output)
	return health
}

func (o *operated) awaitProblem(kind messages.ProblemKind, count int) {
	o.t.Helper()
	o.await(string(kind), func() bool { return len(new(o.health().Problems).Cases(kind)) == count })
}

// awaitHealth waits until nothing has failed, and both groups are whole.
func (o *operated) awaitHealth() {
	o.t.Helper()
	o.run("health", "--wait", "1m")
	o.awaitProblem(messages.ProblemKVNotWhole, 0)
	o.awaitProblem(messages.ProblemControllerNotWhole, 0)
}

func (o *operated) gate(m *member) { o.run("health", "--without", m.addr, "--wait", "1m") }

func (o *operated) requireState() {
	o.t.Helper()
	o.awaitHealth()
	o.awaitEach("the keys", func(m *member) bool {
		value, _ := m.GetKV(o.t.Context(), "n", "k")
		reason, _ := m.GetKV(o.t.Context(), messages.DrainedNamespace, "old")
		return value == "v" && reason == "a new disk"
	})
	o.run("kv", "put", "n", "k", "v")
	o.awaitMaster(1, 1)
}

func (o *operated) recover(m *member) string {
	o.t.Helper()
	var peers []string
	for _, other := range m.listed {
		peers = append(peers, m.cables[other].Addr().String())
	}
	flags := slices.Concat([]string{"--peers", strings.Join(peers, ";")}, o.flags, m.flags)
	output, err := command(append([]string{"recover"}, serveFlags(m.dir, flags...)...)...)
	require.NoError(o.t, err, output)
	return output
}

func TestRunbookANewDiskForEachServer(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 3, 3)
	require.Equal(t, 1, o.health().Spare)
	for i, m := range o.members {
		o.gate(m)
		m.kill()
		o.fails("cannot stop now", "health", "--without", o.members[(i+1)%3].addr)
		o.fails("server-down", "health")
		o.gate(m)
		m.replace()
	}
	o.requireState()
	o.fails("is not among the servers", "health", "--without", "127.0.0.1:1")
	_, port, _ := net.SplitHostPort(o.members[0].addr)
	o.run("health", "--without", "localhost:"+port)
}

func TestRunbookFromOneServerToThree(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 3, 1)
	first := o.members[0]
	o.fails("cannot stop now", "health", "--without", first.addr)
	for i, m := range slices.Backward(o.members) {
		if o.configure(i, o.members...); m == first {
			m.stop()
		}
		m.start()
	}
	o.gate(first)
	o.requireState()
	require.Equal(t, 1, o.health().Spare)
	first.kill()
	o.awaitMaster(1, 1)
}

// A move adds a server and removes one, so this tests those two procedures as well.
func TestRunbookAnotherAddress(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 4, 3)
	restart := func(m *member, listed []*member) {
		o.gate(m)
		m.stop()
		o.configure(slices.Index(o.members, m), listed...)
		m.start()
	}
	old, kept := o.members[2], []*member{o.members[0], o.members[1], o.members[3]}
	for _, m := range o.members[:3] {
		restart(m, o.members)
	}
	o.configure(3, o.members...)
	o.members[3].start()
	o.awaitHealth()

	for _, m := range kept {
		restart(m, kept)
	}
	o.awaitHealth()
	old.stop()
	o.requireState()
	require.Equal(t, 1, o.health().Spare)
}

func TestRunbookALostMajority(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		count, survivors int
		lost             string // It is the subfolder that the others lose.
	}{
		"both groups": {3, 1, ""}, "only the controller": {3, 1, "controller"}, "two of five are left": {5, 2, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			o := newOperated(t, c.count, c.count)
			lost := o.members[c.survivors:]
			for _, m := range lost {
				m.kill()
				require.NoError(t, os.RemoveAll(filepath.Join(m.dir, c.lost)))
			}
			for _, m := range lost {
				m.start()
			}
			o.awaitProblem(messages.ProblemControllerNoLeader, c.count)
			o.fails("namesrv recover", "health")
			if c.lost != "" {
				o.await("the failure of peers", func() bool {
					output, err := o.try("peers")
					return err != nil && strings.Count(output, "the controller has no leader") == c.count
				})
			}
			o.fails("cannot stop now", "health", "--without", o.members[0].addr)
			o.fails("has no leader", "backup", filepath.Join(t.TempDir(), "backup"))
			saved := o.run("backup", filepath.Join(t.TempDir(), "backup"), "--from", o.members[0].addr)
			require.Contains(t, saved, "2 KV keys, with 1 drain, and 1 group")

			for _, m := range o.members {
				m.stop()
				output := o.recover(m)
				if c.lost != "" {
					require.Contains(t, output, "KV: it has not lost its majority")
				}
				m.start()
			}
			o.requireState()
			require.Equal(t, c.count/2, o.health().Spare)
			o.await("the success of peers", func() bool {
				_, err := o.try("peers")
				return err == nil
			})
			require.Contains(t, o.run("audit", "--kind", "recover"), "it goes on from this node's state")
		})
	}
}

func TestRecoverLeavesASoundSetAlone(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 3, 3)
	m := o.members[0]
	output, err := command(slices.Concat([]string{"recover"}, serveFlags(m.dir, m.flags...))...)
	require.Error(t, err)
	require.Contains(t, output, "the server is running")
	m.stop()
	require.Equal(t, 2, strings.Count(o.recover(m), "has not lost its majority"))
	m.start()
	o.requireState()
	require.Contains(t, o.run("audit", "--kind", "recover"), "No entry matches")
}

func TestHealthNamesALogThatWasDeletedUnderItsServer(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 3, 3)
	require.NoError(t, os.RemoveAll(filepath.Join(o.members[0].dir, "controller")))
	o.awaitProblem(messages.ProblemDiskFails, 1)
	o.fails("has been deleted", "health", "--without", o.members[1].addr)
	o.gate(o.members[0])
	o.members[0].stop()
	o.members[0].start()
	o.requireState()
}

func TestTheOnlyNodeThatHearsABrokerCannotStop(t *testing.T) {
	t.Parallel()
	o := newOperated(t, 3, 3)
	o.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 3, CheckCode: "127.0.0.1:3;0"})
	_, err := o.nodes[2].Ask(t.Context(), &messages.ControllerHeartbeat{
		Cluster: "c", Group: "g", Addr: "127.0.0.1:3", ID: 3, Timeout: longestWait,
	})
	require.NoError(t, err)
	o.await("the refusal", func() bool {
		output, err := o.try("health", "--without", o.members[2].addr)
		return err != nil && strings.Contains(output, "no node of the controller hears the broker 127.0.0.1:3")
	})
	o.gate(o.members[0])
}

func TestRunbookARestore(t *testing.T) {
	t.Parallel()
	o, file := newOperated(t, 3, 3), filepath.Join(t.TempDir(), "backup")
	require.Contains(t, o.run("backup", file), "saved 2 KV keys, with 1 drain, and 1 group")
	o.run("undrain", "old")
	o.fails("the set is not empty", "restore", file)
	require.NotContains(t, o.run("brokers"), "drained")

	o.kill()
	for _, m := range o.members {
		require.NoError(t, os.RemoveAll(m.dir))
	}
	o.members[0].start()
	o.fails("waiting: KV has no leader", "restore", file, "--wait", "1s")
	o.members[1].start()
	o.members[2].start()
	o.awaitProblem(messages.ProblemStale, 1)
	o.fails("lost or stale", "controller", "status")
	o.fails("nothing was saved", "backup", file)
	require.Contains(t, o.run("restore", file), "restored 2 KV keys, with 1 drain, and 1 group")
	o.run("health")
	o.requireState()
	require.Contains(t, o.run("restore", file), "The controller has the backup's groups already")
	o.requireState()
}

func TestAServerPassesTheQuestionOnOnlyToItsPeers(t *testing.T) {
	t.Parallel()
	s := newSet(t, 2).start()
	server := s.members[0]
	reply, err := server.Ask(t.Context(), &messages.GetHealth{Peer: server.cables[s.members[1]].Addr().String()})
	require.NoError(t, err)
	theirs, err := s.members[1].GetStatus(t.Context())
	require.NoError(t, err)
	require.Equal(t, theirs.Instance, reply.(*messages.ServerHealth).Status.Instance)
	_, err = server.Ask(t.Context(), &messages.GetHealth{Peer: s.members[1].addr})
	require.ErrorContains(t, err, "no such peer", "a server dials only what its settings list")
}
