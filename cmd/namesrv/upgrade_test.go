//go:build upgrade

package main

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

func TestUpgradeOneServerAtATime(t *testing.T) {
	t.Run("with controllerStorePath", func(t *testing.T) { upgradeInTurn(newUpgrade(t, true)) })
	t.Run("without controllerStorePath", func(t *testing.T) { upgradeInTurn(newUpgrade(t, false)) })
}

func upgradeInTurn(u *upgrade) {
	first, second, third := u.servers[0], u.servers[1], u.servers[2]
	u.useAll()
	stopLookups := u.keepLookingUp()

	u.t.Log("one new server, under old leaders")
	u.useUnderLeaders(u.old, first, u.new)

	u.t.Log("two new servers")
	u.restart(second, u.new)
	u.useAll()

	u.t.Log("one old server, under new leaders")
	u.useUnderLeaders(u.new, third, u.old)

	u.t.Log("three new servers")
	u.restart(third, u.new)
	u.useAll()

	stopLookups()

	u.t.Log("a restart of all")
	u.stopAll()
	u.startAll(u.new)
	u.requireKept()
	u.useAll()
}

// This is the runbook's procedure, in which the new program judges servers that cannot judge themselves.
func TestUpgradeBehindTheGate(t *testing.T) {
	s := newMixedSet(t, false)
	s.addPair()
	run := func(args ...string) (string, error) {
		list := s.servers[0].addr + ";" + s.servers[1].addr + ";" + s.servers[2].addr
		output, err := exec.Command(s.new.path, append(args, "-n", list)...).CombinedOutput()
		return string(output), err
	}
	output, err := run("backup", filepath.Join(t.TempDir(), "backup"))
	require.NoError(t, err, output)
	require.Contains(t, output, "1 group of the controller")
	for i, server := range s.servers {
		output, err = run("health", "--without", server.addr, "--wait", "1m")
		require.NoError(t, err, output)
		require.Contains(t, output, "it is of an earlier release")
		server.stop()
		output, err = run("health", "--without", s.servers[(i+1)%3].addr)
		require.Error(t, err, output)
		require.Contains(t, output, "KV's group needs")
		require.Contains(t, output, "the controller needs")
		server.startAs(s.new)
	}
	output, err = run("health", "--wait", "1m")
	require.NoError(t, err, output)
	require.NotContains(t, output, "earlier release")
}

// In a running set, the peers would make up for a file that the new program cannot read.
func TestUpgradeOfAStoppedSetNeedsOnlyItsFiles(t *testing.T) {
	u := newUpgrade(t, false)
	u.useAll()
	u.broker("9", u.members...) // It does not register again, so only the saved routes have it.
	u.stopAll()
	u.startAll(u.new)
	for _, server := range u.servers {
		require.EqualValues(t, 6, server.perm("t9"))
	}
	u.requireKept()
	u.useAll()
}

// upgrade is a mixed set in use, and all that the set has acknowledged.
type upgrade struct {
	*mixedSet
	ids         []string // As the old program made them.
	brokers     []*fakeBroker
	values      map[string]string
	masterEpoch int32
	killMaster  func() // Between failovers, the master has id 1.
}

// fakeBroker stays registered, and gains topics.
type fakeBroker struct {
	*client.Registration
	request messages.RegisterBroker
}

func newUpgrade(t *testing.T, setsStorePath bool) *upgrade {
	u := &upgrade{mixedSet: newMixedSet(t, setsStorePath), values: map[string]string{}, masterEpoch: 1}
	u.ids = u.raftIDs()
	u.killMaster = u.addPair()

	// A broker that lists one server reaches the other two only through their peer.
	var addrs []string
	for _, server := range u.servers {
		addrs = append(addrs, server.addr)
	}
	u.addBroker(strings.Join(addrs, ";"))
	for _, addr := range addrs {
		u.addBroker(addr)
	}
	u.awaitRoutes()

	if !setsStorePath {
		for _, server := range u.servers {
			require.DirExists(t, filepath.Join(server.home, "DLedgerController"))
		}
	}
	return u
}

// keepLookingUp asks for a route as an application does that lists every server, until stop.
func (u *upgrade) keepLookingUp() (stop func()) {
	var addrs []string
	for _, server := range u.servers {
		addrs = append(addrs, server.addr)
	}
	application, topic := connect(u.t, strings.Join(addrs, ";"), client.Config{}), u.brokers[0].request.Topics[0].Name
	var lookups int
	var failures []error
	end := kit.Background(func(ctx context.Context) {
		for ; ctx.Err() == nil; time.Sleep(2 * time.Millisecond) {
			lookups++
			if _, err := application.GetRoute(u.t.Context(), topic); err != nil {
				failures = append(failures, err)
			}
		}
	})
	u.t.Cleanup(end)
	return func() {
		end()
		u.t.Log(lookups, "lookups")
		require.Empty(u.t, failures)
	}
}

// restart writes while the server is down. So the other two lead afterwards, and it has
// to catch up from them.
func (u *upgrade) restart(server *mixedServer, p program) {
	server.stop()
	u.requireRouteOfFirstBroker()
	u.writeKV()
	u.failOver()

	server.startAs(p)
	u.requireRouteOfFirstBroker()
	u.awaitReady()
	u.requireKept()
}

// useUnderLeaders restarts the one server that does not run the leaders' program. It
// tries again if that server wins an election, as it may on a busy machine.
func (u *upgrade) useUnderLeaders(leading program, server *mixedServer, p program) {
	want := [2]program{leading, leading}
	for range 3 {
		u.restart(server, p)
		before := u.leaders()
		u.useAll()
		if before == want && u.leaders() == want {
			return
		}
	}
	require.FailNow(u.t, "the leaders did not stay with "+leading.version)
}

// useAll changes routes, KV and the master, and sees each change on every server.
func (u *upgrade) useAll() {
	u.addTopics()
	u.writeKV()
	u.failOver()
}

// requireKept checks all that was acknowledged, and that each server is the member it was.
func (u *upgrade) requireKept() {
	require.Equal(u.t, u.ids, u.raftIDs(), "a server has not opened the old program's files")
	u.awaitRoutes()
	u.awaitKV(u.values)
	u.awaitMasterOnAll(1)
}

func (u *upgrade) addBroker(list string) {
	group := fmt.Sprint("broker", len(u.brokers))
	b := &fakeBroker{request: messages.RegisterBroker{
		Cluster: "c", Group: group, Addr: reusableAddress(u.t),
		Topics: []messages.TopicConfig{{Name: group + "-0", Perm: 6}, {Name: group + "-1", Perm: 6}},
	}}
	var err error
	b.Registration, err = client.Register(u.t.Context(), list, client.Config{}, &b.request)
	require.NoError(u.t, err)
	u.t.Cleanup(b.Close)
	u.brokers = append(u.brokers, b)
}

func (u *upgrade) addTopics() {
	for _, b := range u.brokers {
		name := fmt.Sprint(b.request.Group, "-", len(b.request.Topics))
		b.request.Topics = append(b.request.Topics, messages.TopicConfig{Name: name, Perm: 6})
		u.await("the registration of "+name, func() bool { return b.Update(u.t.Context(), &b.request) == nil })
	}
	u.awaitRoutes()
}

// isRoutedBy reports whether each of the broker's topics leads to it.
func (b *fakeBroker) isRoutedBy(m *member) bool {
	for _, topic := range b.request.Topics {
		route, err := m.GetRoute(m.set.t.Context(), topic.Name)
		if err != nil || route.Groups[0].Members[0].Addr != b.request.Addr {
			return false
		}
	}
	return true
}

func (u *upgrade) awaitRoutes() {
	for _, b := range u.brokers {
		u.awaitEach("the routes of "+b.request.Group, b.isRoutedBy)
	}
}

// requireRouteOfFirstBroker does not wait, since a broker that lists every server must
// be routed without a gap.
func (u *upgrade) requireRouteOfFirstBroker() {
	for _, server := range u.running() {
		require.True(u.t, u.brokers[0].isRoutedBy(server.member), "%s has lost a route", server.addr)
	}
}

// writeKV adds a key through each running server, and adds and deletes another. It
// repeats a write that fails, as one may while a leader is being elected.
func (u *upgrade) writeKV() {
	ctx := u.t.Context()
	for _, server := range u.running() {
		key := fmt.Sprint("key", len(u.values))
		value := server.program.version
		u.await(server.addr+": a write", func() bool { return server.PutKV(ctx, "n", key, value) == nil })
		u.values[key] = value
		u.await(server.addr+": a write", func() bool { return server.PutKV(ctx, "n", "deleted", value) == nil })
		u.await(server.addr+": a deletion", func() bool { return server.DeleteKV(ctx, "n", "deleted") == nil })
		u.awaitKV(u.values)
	}
}

// failOver kills the master, so that broker 2 is elected. Then it starts broker 1 again,
// and makes it the master as an operator would.
func (u *upgrade) failOver() {
	u.awaitBothAlive()
	u.killMaster()
	u.masterEpoch++
	u.awaitMasterOnAll(2)

	u.killMaster = u.heartbeat(1)
	u.putBothInSync()
	u.ask(&messages.DesignateMaster{Cluster: "c", Group: "g", ID: 1})
	u.masterEpoch++
	u.putBothInSync()
	u.awaitMasterOnAll(1)
}

func (u *upgrade) awaitBothAlive() messages.SyncState {
	_, status := u.leading(func(s *messages.ControllerStatus) bool {
		return len(s.Groups) == 1 && s.Groups[0].Member(1).Alive && s.Groups[0].Member(2).Alive
	})
	return status.Groups[0]
}

// putBothInSync does what a master does once its slave has caught up.
func (u *upgrade) putBothInSync() {
	g := u.awaitBothAlive()
	u.ask(&messages.AlterSyncSet{
		Group: g.Name, MasterID: g.MasterID, MasterEpoch: g.MasterEpoch, SetEpoch: g.SetEpoch, Set: []int64{1, 2},
	})
}

// awaitMasterOnAll also asks the followers, which must understand their leader's entries.
// The epoch is exact, so a restart that deposes a master fails the test.
func (u *upgrade) awaitMasterOnAll(id int64) {
	u.awaitMaster(id, u.masterEpoch)
	isCurrent := func(g messages.SyncState) bool { return g.MasterID == id && g.MasterEpoch == u.masterEpoch }
	for _, server := range u.running() {
		u.await(fmt.Sprint(server.addr, ": master ", id, " in epoch ", u.masterEpoch), func() bool {
			status, err := server.node.GetControllerStatus(u.t.Context())
			return err == nil && slices.ContainsFunc(status.Groups, isCurrent)
		})
	}
}
