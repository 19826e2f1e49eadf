package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/namesrvtest"
)

func (c *controlled) awaitNonMembers(count int) {
	c.t.Helper()
	c.leading(func(s *messages.ControllerStatus) bool {
		return len(s.Groups) == 1 && len(s.Groups[0].NonMembers) == count
	})
}

func TestRebuildShowsItsPlanAndThenElectsTheLongestLog(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c := newControlled(t, 1)
	c.leading(isWhole)
	report, err := command("controller", "rebuild", "-a", c.addrs[0])
	require.Error(t, err)
	require.Contains(t, report, "no broker has reported")

	c.heartbeatWithLog(1, 3, 900)
	c.heartbeatWithLog(2, 4, 500)
	c.awaitNonMembers(2)
	plan := c.command("rebuild")
	require.Contains(t, plan, "waiting: cannot rebuild g yet: its brokers get 10s to report")
	require.Regexp(t, `g +1 +127.0.0.1:1 +alive +3 +900`, plan)
	require.Contains(t, plan, "2 at 127.0.0.1:2 would be the master of g, in epoch 1004.")
	c.requireStale("lost or stale")

	require.Contains(t, c.command("rebuild", "--yes"), "2 at 127.0.0.1:2 is the master of g, in epoch 1004.")
	require.Contains(t, c.command("rebuild", "--yes"), "No group needs a rebuild.")
	c.await("the rebuild in the audit trail, and not its plan", func() bool {
		trail, err := c.members[0].ListAudit(t.Context(), messages.Page{}, messages.AuditRebuild)
		return err == nil && len(trail.Entries) == 1
	})
	c.members[0].kill()
	c.members[0].start()
	c.awaitMaster(2, 1004)
}

func TestRebuildKeepsTheMasterThatANameServerHas(t *testing.T) {
	takesLong(t)
	t.Parallel()
	for _, isOwn := range []bool{true, false} {
		c := newControlled(t, 1)
		nameServer, flags := c.members[0].API, []string{"rebuild", "g"}
		if !isOwn {
			other := namesrvtest.Start(t)
			nameServer, flags = other.API, append(flags, "-n", other.Addr)
		}
		_, err := nameServer.RegisterBroker(t.Context(), &messages.RegisterBroker{
			Cluster: "c", Group: "g", Addr: "127.0.0.1:2", Version: messages.DataVersion{StateVersion: 6},
		})
		require.NoError(t, err)
		c.heartbeatWithLog(1, 4, 500)
		c.heartbeatWithLog(2, 4, 500)
		c.awaitNonMembers(2)

		require.Contains(t, c.command(flags...), "2 at 127.0.0.1:2 would be the master")
		var results []messages.Rebuilt
		require.NoError(t, json.Unmarshal([]byte(c.command(append(flags, "--yes", "--json")...)), &results))
		require.Equal(t, messages.BrokerMaster, results[0].Brokers[1].State)
		c.awaitMaster(2, 1006)
	}
}

func TestRebuildWarnsOfAnAbsentMember(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c := newControlled(t, 1)
	killMaster := c.addPair()
	c.ask(&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 2, Set: []int64{1}})
	killMaster()
	c.leading(func(s *messages.ControllerStatus) bool { return s.Groups[0].MasterID == 0 })
	require.Contains(t, c.command("status"), "namesrv controller elect --unclean g 2")
	require.Contains(t, c.command("rebuild", "g"), "Warning: 1 at 127.0.0.1:1 is absent.")

	report, err := command("controller", "rebuild", "misspelt", "--yes", "-a", c.addrs[0])
	require.Error(t, err)
	require.Contains(t, report, "none of its brokers has reported")
}

func TestRebuildTakesInALeftOutBrokerOnlyWithUnclean(t *testing.T) {
	takesLong(t)
	t.Parallel()
	c := newControlled(t, 1)
	c.addPair()
	c.heartbeatWithLog(3, 4, 900)
	c.awaitNonMembers(1)
	require.Contains(t, c.command("rebuild"), "so --yes also needs --unclean")
	for want, flags := range map[string][]string{
		"the group has gone on without the broker 3 at 127.0.0.1:3": {"--yes"},
		"it needs the name of one group":                            {"--yes", "--unclean"},
	} {
		report, err := command(append([]string{"controller", "rebuild", "-a", c.addrs[0]}, flags...)...)
		require.Error(t, err)
		require.Contains(t, report, want)
	}
	c.awaitMaster(1, 1)

	require.Contains(t, c.command("rebuild", "g", "--yes", "--unclean"),
		"3 at 127.0.0.1:3 is the master of g, in epoch 1004.")
}
