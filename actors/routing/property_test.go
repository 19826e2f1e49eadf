package routing

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

func TestMain(m *testing.M) {
	generate.FixSeed()
	m.Run()
}

func requireConsistent(t require.TestingT, v *View) {
	members := 0
	for name, g := range v.groups.all() {
		require.NotEmpty(t, g.members, name)
		for i, m := range g.members {
			require.True(t, i == 0 || g.members[i-1].ID < m.ID, "ids are repeated or out of order")
			require.Same(t, m, v.member(m.key()), "its lease leads elsewhere")
			require.Equal(t, name, m.Group)
			members++
		}
	}
	require.Equal(t, members, v.brokers.size, "leases without a member")
	require.Len(t, slices.Collect(v.Topics()), v.TopicCount())
	for topic, l := range v.topics.all() {
		require.NotEmpty(t, l.queues, topic)
		for i, q := range l.queues {
			require.NotNil(t, v.groups.get(q.Value().Group), "%s has queues on a group that is gone", topic)
			require.True(t, i == 0 || l.queues[i-1].Value().Group < q.Value().Group, "queues are repeated or out of order")
		}
	}
}

// dump is everything that a reader of v can see, apart from who is provisional.
func dump(v *View) string {
	brokers := v.Brokers()
	for i := range brokers {
		brokers[i].Provisional = false
	}
	text := fmt.Append(nil, v.Groups(), brokers)
	for _, topic := range slices.Sorted(v.Topics()) {
		text = fmt.Appendln(text, topic, v.Answer(&messages.GetRoute{Topic: topic}, Env{Settings: &messages.Settings{}}))
	}
	return string(text)
}

func TestTablesStayConsistentAndEndEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: epoch}
		env.Settings.NotifyMinBrokerIDChanged = true
		env.Settings.DeleteTopicWithBrokerRegistration = rapid.Bool().Draw(t, "deleteTopics")
		tables, previous, previousDump := &Tables{}, &View{}, dump(&View{})
		t.Repeat(map[string]func(*rapid.T){
			"request": func(t *rapid.T) {
				env.Channel = Channel(rapid.IntRange(0, 3).Draw(t, "channel"))
				for _, request := range rapid.SliceOfN(generate.RouteWrite(), 1, 5).Draw(t, "requests") {
					tables.Apply(request, env)
				}
			},
			"disconnect": func(*rapid.T) { tables.Disconnect(env) },
			"wait": func(t *rapid.T) {
				env.Now = env.Now.Add(time.Duration(rapid.IntRange(1, 130).Draw(t, "seconds")) * time.Second)
				for _, broker := range tables.BrokersOn(env.Channel) {
					tables.Expire(broker, env)
				}
				for _, g := range tables.Groups() {
					tables.Sweep(g.Name, env.Now)
				}
			},
			"restart": func(t *rapid.T) {
				data, err := previous.MarshalBinary()
				require.NoError(t, err)
				previous, err = Restore(data, env.Now)
				require.NoError(t, err)
				tables = previous.Thaw()
			},
			"": func(t *rapid.T) {
				view := tables.Freeze()
				requireConsistent(t, view)
				require.Equal(t, previousDump, dump(previous), "a frozen or restored View differs from what it was")
				if dump(view) != previousDump {
					require.Greater(t, view.Revision(), previous.Revision())
				}
				previous, previousDump = view, dump(view)
			},
		})
		for channel := range Channel(4) {
			tables.Disconnect(Env{Settings: env.Settings, Channel: channel})
		}
		require.Equal(t, []int{0, 0, 0, 0}, []int{tables.groups.size, tables.brokers.size, tables.topics.size, tables.mappings.size})
	})
}

func TestShortcutsChangeNoResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: epoch}
		tables, reference, byStamp := &Tables{}, &Tables{}, map[Stamp]string{}
		requests := rapid.SliceOfN(generate.RouteWrite(), 3, 12).Draw(t, "requests")
		for _, request := range rapid.SliceOfN(rapid.SampledFrom(requests), 30, 60).Draw(t, "order") { // Repeats are the point.
			reference = reference.Thaw() // It forgets its fingerprints.
			require.Equal(t, reference.Apply(request, env), tables.Apply(request, env))
			require.Equal(t, dump(&reference.View), dump(&tables.View))

			env.Settings.SupportActingMaster = rapid.Bool().Draw(t, "promote")
			for topic := range tables.Topics() {
				var stamp Stamp
				var route messages.Route
				tables.Route(messages.GetRoute{Topic: topic}, env, &route, func(s Stamp) bool {
					stamp = s
					return false
				})
				if _, seen := byStamp[stamp]; !seen {
					byStamp[stamp] = fmt.Sprint(route)
				}
				require.Equal(t, byStamp[stamp], fmt.Sprint(route), "two routes have one stamp")
			}
		}
	})
}

func FuzzRestore(f *testing.F) {
	snapshot, err := os.ReadFile("../testdata/format-1/routes.snapshot")
	require.NoError(f, err)
	f.Add(snapshot[20 : len(snapshot)-4]) // Without its header and checksum.
	f.Fuzz(func(t *testing.T, data []byte) {
		if view, err := Restore(data, epoch); err == nil {
			requireConsistent(t, view)
			require.NotEmpty(t, dump(view))
		}
	})
}
