package actors_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// perms returns a topic's permission on each group.
func (r *rig) perms(topic string) map[string]int32 {
	route, err := r.GetRoute(r.t.Context(), topic)
	require.NoError(r.t, err)
	perms := map[string]int32{}
	for _, q := range route.Queues {
		perms[q.Group] = q.Perm
	}
	return perms
}

func TestADrainOutlastsRegistrationsAndRestartsAndEndsExactly(t *testing.T) {
	dir, a := t.TempDir(), master("a", time.Hour)
	a.Topics[1].Perm = 4
	r := start(t, setup{dir: dir})
	r.register(a)
	r.register(master("b", time.Hour))
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "a", "a new disk"))

	a.Topics, a.Version.Counter = append(a.Topics, messages.TopicConfig{Name: "new", WriteQueues: 1, Perm: 7}), 1
	r.register(a)
	r.stop()
	r = start(t, setup{dir: dir})
	require.Equal(t, map[string]int32{"a": 4, "b": 6}, r.perms("t"))
	require.Equal(t, map[string]int32{"a": 5}, r.perms("new"))
	unwritable, err := r.FindTopics(t.Context(), &messages.FindTopics{Unwritable: true})
	require.NoError(t, err)
	require.Equal(t, []string{"new"}, unwritable.Topics)

	require.NoError(t, r.DeleteKV(t.Context(), messages.DrainedNamespace, "a"))
	require.Equal(t, []int32{6, 4, 7}, []int32{r.perms("t")["a"], r.perms("u")["a"], r.perms("new")["a"]})
}

func TestAWatcherSeesADrain(t *testing.T) {
	r := start(t, setup{})
	r.register(master("a", time.Hour))
	var seen []int32
	for event, err := range r.Watch(t.Context(), &messages.Watch{
		Subject: messages.SubjectTopics, Topics: []string{"t"},
	}) {
		require.NoError(t, err)
		if seen = append(seen, event.Routes[0].Route.Queues[0].Perm); len(seen) == 2 {
			break
		}
		require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "a", ""))
	}
	require.Equal(t, []int32{6, 4}, seen)
}

func TestARouteSaysWhyItCannotBeWrittenTo(t *testing.T) {
	r := start(t, setup{settings: func(s *messages.Settings) { s.SupportActingMaster = true }})
	add := func(name string, change func(*messages.RegisterBroker)) {
		b := master(name, time.Hour)
		change(b)
		r.register(b)
	}
	for _, name := range []string{"drained", "fine", "wiped"} {
		r.register(master(name, time.Hour))
	}
	add("queueless", func(b *messages.RegisterBroker) { b.Topics[0].WriteQueues = 0 })
	add("read-only", func(b *messages.RegisterBroker) { b.Topics[0].Perm = 4 })
	for name, acting := range map[string]messages.ActingMaster{
		"acting": messages.ActingMasterOn, "headless": messages.ActingMasterOff,
	} {
		add(name, func(b *messages.RegisterBroker) { b.ActingMaster = acting })
		add(name, func(b *messages.RegisterBroker) { b.ActingMaster, b.ID, b.Addr = acting, 2, name+"-slave" })
		require.NoError(t,
			r.UnregisterBroker(t.Context(), &messages.UnregisterBroker{Cluster: "c", Group: name, Addr: name}))
	}
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "drained", ""))
	_, err := r.WipeWritePerm(t.Context(), "wiped")
	require.NoError(t, err)

	report, err := r.ExplainRoute(t.Context(), &messages.ExplainRoute{Topic: "t"})
	require.NoError(t, err)
	require.True(t, report.Writable)
	require.Equal(t, []messages.Verdict{
		{Group: "acting", Obstacle: messages.ObstacleNoMaster, ActingID: 2},
		{Group: "drained", Obstacle: messages.ObstacleDrained}, {Group: "fine"},
		{Group: "headless", Obstacle: messages.ObstacleNoMaster},
		{Group: "queueless", Obstacle: messages.ObstacleNoQueues},
		{Group: "read-only", Obstacle: messages.ObstacleReadOnly}, {Group: "wiped", Obstacle: messages.ObstacleWiped},
	}, report.Verdicts)
}

func TestOnlyStaticTopicsStayWritableThroughADrain(t *testing.T) {
	r := start(t, setup{settings: func(s *messages.Settings) { s.OrderMessageEnable = true }})
	a := master("a", time.Hour)
	a.Topics = append(a.Topics, messages.TopicConfig{Name: "plain", WriteQueues: 1, Perm: 6})
	a.Mappings = []messages.Mapping{{Topic: "t", Group: "a", TotalQueues: 1}}
	r.register(a)
	require.NoError(t, r.PutKV(t.Context(), messages.OrderNamespace, "u", "a:1"))
	require.NoError(t, r.PutKV(t.Context(), messages.DrainedNamespace, "a", ""))
	for filter, want := range map[messages.FindTopics][]string{
		{Unwritable: true}: {"plain", "u"}, {Group: "a", Undrainable: true}: {"t"},
	} {
		found, err := r.FindTopics(t.Context(), &filter)
		require.NoError(t, err)
		require.Equal(t, want, found.Topics)
	}
	report, err := r.ExplainRoute(t.Context(), &messages.ExplainRoute{Topic: "t"})
	require.NoError(t, err)
	require.True(t, report.Writable)
}
