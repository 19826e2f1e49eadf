package actors_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/messages"
)

func broker(group, addr string, id int64, topics ...string) *messages.RegisterBroker {
	b := &messages.RegisterBroker{Cluster: "c", Group: group, Addr: addr, ID: id, Timeout: time.Hour}
	for _, name := range append(topics, group, "TBW102") {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: name, ReadQueues: 4, WriteQueues: 4, Perm: 6})
	}
	return b
}

func (r *rig) explain(group string) *messages.GroupReport {
	report, err := r.ExplainGroup(r.t.Context(), group)
	require.NoError(r.t, err)
	return report
}

func (r *rig) verdicts(topic string) []messages.Verdict {
	report, err := r.ExplainRoute(r.t.Context(), &messages.ExplainRoute{Topic: topic})
	require.NoError(r.t, err)
	return report.Verdicts
}

func (r *rig) fleetOnceSettled() *messages.Fleet {
	advance(time.Second)
	fleet, err := r.GetFleet(r.t.Context())
	require.NoError(r.t, err)
	return fleet
}

func TestAnOrderedTopicIsWritableOnlyOnTheUndrainedGroupsOfItsOrder(t *testing.T) {
	r := start(t, setup{settings: func(s *messages.Settings) { s.OrderMessageEnable = true }})
	for _, group := range []string{"a", "b", "d"} {
		r.register(broker(group, group, 0, "t"))
	}
	require.NoError(t, r.PutKV(t.Context(), messages.OrderNamespace, "t", "a:4;b:2"))
	require.Zero(t, r.explain("b").Stranded.Count)
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "a", ""))

	route, err := r.GetRoute(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, "a:0;b:2", route.OrderConf)
	require.Equal(t, []messages.Verdict{
		{Group: "a", Obstacle: messages.ObstacleDrained}, {Group: "b"},
		{Group: "d", Obstacle: messages.ObstacleNotInOrder},
	}, r.verdicts("t"))
	require.Equal(t, []string{"t"}, r.explain("b").Stranded.Names)
}

func TestAReportNamesTheTopicsThatADrainWouldStrand(t *testing.T) {
	r := start(t, setup{})
	a := broker("a", "a", 0, "alone", "in-zone", "beyond-zone", "static", "%RETRY%g", "rmq_sys_SYNC_BROKER_MEMBER_a")
	a.Mappings = []messages.Mapping{{Topic: "static", Group: "a", TotalQueues: 1, Queues: []messages.QueueID{{}}}}
	near, far := broker("near", "near", 0, "in-zone"), broker("far", "far", 0, "beyond-zone")
	a.Zone, near.Zone, far.Zone = "east", "EAST", "west"
	for _, b := range []*messages.RegisterBroker{a, near, far} {
		r.register(b)
	}
	report := r.explain("a")
	require.Equal(t, [][]string{{"alone"}, {"beyond-zone"}, {"static"}},
		[][]string{report.Stranded.Names, report.StrandedInZone.Names, report.Static.Names})

	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "near", ""))
	require.Equal(t, []string{"alone", "in-zone"}, r.explain("a").Stranded.Names)
	_, err := r.Ask(t.Context(), &messages.UpdateSettings{Changes: map[string]string{"enableTopicList": "false"}})
	require.NoError(t, err)
	require.Equal(t, messages.TopicSample{Count: 2}, r.explain("a").Stranded)
}

func TestTheTopicsThatASlaveLacksAreNamed(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T) {
		r, changes := start(t, setup{}), int64(0)
		register := func(addr string, id int64, topics ...string) {
			changes++
			b := broker("g", addr, id, topics...)
			b.Version.Counter = changes
			r.register(b)
		}
		lacks := func() []string { return r.explain("g").SlavesLack["b"].Names }
		register("a", 0, "t", "u", "%RETRY%c")
		register("b", 2, "t") // These are two parts of a split registration.
		require.Equal(t, []string{"u"}, lacks())
		register("b", 2, "u")
		require.Empty(t, lacks())

		require.NoError(t, r.DeleteTopic(t.Context(), "u", ""))
		advance(30 * time.Second)
		register("b", 2, "t")
		register("a", 0, "t", "u")
		require.Equal(t, []string{"u"}, lacks(), "it has been made again")

		register("b", 0, "t")
		require.Equal(t, "u", r.onlyLine("without some of its group's topics")["topics"])
		require.Equal(t, []messages.Verdict{{Group: "g", Obstacle: messages.ObstacleNotOnMaster}}, r.verdicts("u"))
		unwritable, err := r.FindTopics(t.Context(), &messages.FindTopics{Unwritable: true})
		require.NoError(t, err)
		require.Contains(t, unwritable.Topics, "u")
		require.NotContains(t, unwritable.Topics, "t")
		require.Equal(t, []string{"lacks-topics g: u"}, problemsOf(r.fleetOnceSettled()))

		register("b", 0, "t", "u")
		require.Empty(t, problemsOf(r.fleetOnceSettled()))
	})
}

func TestBrokersThatTakeIDZeroInTurnAreNamed(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T) {
		r := start(t, setup{})
		takeTurns := func(group string, epochs ...int64) {
			for i, epoch := range epochs {
				b := broker(group, fmt.Sprint(group, i%2), 0)
				b.Version.StateVersion = epoch
				r.register(b)
				advance(time.Second)
			}
		}
		takeTurns("elected", 1, 2, 3, 4)
		takeTurns("replaced", 0, 0)
		require.Empty(t, problemsOf(r.fleetOnceSettled()))

		takeTurns("g", 0, 0, 0)
		line := r.onlyLine("take id 0 of a group in turn")
		require.Equal(t, []any{"g0", "g1"}, []any{line["addr"], line["other"]})
		require.Equal(t, []string{"rival-masters g: g0 and g1"}, problemsOf(r.fleetOnceSettled()))
		r.register(broker("g", "g1", 1))
		require.Empty(t, problemsOf(r.fleetOnceSettled()))

		takeTurns("h", 0, 0, 0)
		_, err := r.Ask(t.Context(), &messages.UnregisterBroker{Cluster: "c", Group: "h", Addr: "h0"})
		require.NoError(t, err)
		advance(time.Second)
		require.Equal(t, []string{"h1"}, r.explain("h").Displaced, "it runs, although the group has no broker")
	})
}

func TestAGroupThatWasTakenOutOfServiceIsNotLost(t *testing.T) {
	onFakeClock(t, "", func(t *testing.T) {
		r := start(t, setup{})
		lost := func() (names []string) {
			for _, g := range r.fleetOnceSettled().Lost {
				names = append(names, g.Name)
			}
			return names
		}
		stop := func(group string) {
			_, err := r.Ask(t.Context(), &messages.UnregisterBroker{Cluster: "c", Group: group, Addr: group})
			require.NoError(t, err)
		}
		r.register(master("crashed", time.Millisecond))
		r.register(master("drained", time.Hour))
		r.register(master("stopped", time.Hour))
		require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "crashed", ""))
		require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "drained", ""))
		require.ErrorContains(t, r.ForgetGroup(t.Context(), "stopped"), "still has the broker")
		stop("drained")
		stop("stopped")
		require.Equal(t, []string{"crashed", "stopped"}, lost())

		require.NoError(t, r.ForgetGroup(t.Context(), "stopped"))
		require.Equal(t, []string{"crashed"}, lost())
		r.register(master("stopped", time.Hour))
		require.Equal(t, "stopped", r.onlyLine("decommissioned group has come back")["addr"])
		stop("stopped")
		require.Equal(t, []string{"crashed", "stopped"}, lost())
	})
}

func problemsOf(fleet *messages.Fleet) (lines []string) {
	var problems messages.Problems
	health.AddGroups(&problems, fleet)
	for _, p := range problems {
		for _, c := range p.Cases {
			lines = append(lines, fmt.Sprintf("%s %s: %s", p.Kind, c.Subject, c.Detail))
		}
	}
	return lines
}
