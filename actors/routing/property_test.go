package routing

import (
	"cmp"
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

// shortened returns n, or with -short n divided by divisor. Package rapid shortens its checks itself.
func shortened(n, divisor int) int {
	if testing.Short() {
		return max(1, n/divisor)
	}
	return n
}

func requireConsistent(t require.TestingT, v *View) {
	members := 0
	for name, g := range v.groups.All() {
		require.NotEmpty(t, g.members, name)
		for i, m := range g.members {
			require.True(t, i == 0 || g.members[i-1].ID < m.ID, "ids are repeated or out of order")
			require.Same(t, m, v.member(m.key()), "the lease points to another member")
			require.Equal(t, name, m.Group)
			members++
		}
	}
	require.Equal(t, members, v.brokers.Len(), "leases without a member")
	require.Len(t, slices.Collect(v.Topics()), v.TopicCount())
	for topic, l := range v.topics.All() {
		require.NotEmpty(t, l.queues, topic)
		for i, q := range l.queues {
			require.NotNil(t, v.groups.Get(q.Value().Group), "%s has queues on a group that is gone", topic)
			isInOrder := i == 0 || l.queues[i-1].Value().Group < q.Value().Group
			require.True(t, isInOrder, "queues are repeated or out of order")
		}
	}
	requireIndexed(t, v)
}

// requireIndexed computes each index from the tables, and compares it with the stored one.
func requireIndexed(t require.TestingT, v *View) {
	uses, topicsOf, placed := map[*layout]int{}, map[string][]string{}, map[digest]int{}
	for _, topic := range slices.Sorted(v.Topics()) {
		l := v.topics.Get(topic)
		uses[l]++
		placed[l.ofGroups]++
		for _, q := range l.queues {
			topicsOf[q.Value().Group] = append(topicsOf[q.Value().Group], topic)
		}
	}
	for l, topics := range uses {
		require.Equal(t, (&Tables{}).layoutOf(l.queues).digests, l.digests)
		require.Same(t, l, v.layouts.Get(l.ofQueues).layout, "two topics with equal queues do not share a layout")
		require.Equal(t, topics, v.layouts.Get(l.ofQueues).topics)
		require.Equal(t, placed[l.ofGroups], v.placements.topics.Get(v.placements.ids.Get(l.ofGroups)).Len())
	}
	for group, topics := range topicsOf {
		require.Equal(t, topics, slices.Sorted(v.placements.topicsOn(group)))
		require.Len(t, topics, v.origins.Get(group).queues)
		var content uint64
		for _, topic := range topics {
			at, _ := v.topics.Get(topic).search(group)
			content += hashOfTopic(topic) * hashOfQueue(v.topics.Get(topic).queues[at])
		}
		require.Equal(t, content, v.queueDigests.Get(group))
		require.Subset(t, topics, slices.Collect(v.origins.Get(group).others.Keys()))
	}
	require.Len(t, uses, v.layouts.Len(), "a layout has no topic")
	require.Len(t, placed, v.placements.ids.Len(), "a placement's id has no topic")
	require.Len(t, placed, v.placements.topics.Len(), "a placement has no topic")
	require.Len(t, topicsOf, v.placements.of.Len(), "a group without topics has a placement")
	require.Len(t, topicsOf, v.origins.Len(), "a group without topics has origins")
	require.Len(t, topicsOf, v.queueDigests.Len(), "a group without topics has a digest")
	for group, manual := range v.manual.All() {
		require.Subset(t, topicsOf[group], slices.Collect(manual.Keys()))
	}

	leases, mappings := 0, 0
	for channel, brokers := range v.brokersOn.All() {
		for broker := range brokers.Keys() {
			require.Equal(t, channel, v.brokers.Get(broker).Channel)
			leases++
		}
	}
	for _, set := range v.mappings.All() {
		mappings += len(set.list)
	}
	require.Equal(t, []int{v.brokers.Len(), v.mappingCount}, []int{leases, mappings})
}

// dump is everything that a reader of v can see, apart from who is provisional.
func dump(v *View) string {
	brokers := v.Brokers()
	for i := range brokers {
		brokers[i].Provisional = false
	}
	text := fmt.Append(nil, v.Groups(), brokers)
	for _, topic := range slices.Sorted(v.Topics()) {
		route := v.Answer(&messages.GetRoute{Topic: topic}, Env{Settings: &messages.Settings{}})
		text = fmt.Appendln(text, topic, route)
	}
	return string(text)
}

func TestTablesStayConsistentAndEndEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: start}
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
				tables.Sweep(env)
			},
			"restart": func(t *rapid.T) {
				before := queuesOf(previous)
				var err error
				previous, _, err = Restore(new(Saver).Whole(previous, false), nil, 0, env.Now)
				require.NoError(t, err)
				require.Equal(t, before, queuesOf(previous))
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
		sizes := []int{tables.groups.Len(), tables.brokers.Len(), tables.topics.Len(), tables.mappings.Len()}
		require.Equal(t, []int{0, 0, 0, 0}, sizes)
		require.Zero(t, tables.earlyMappings.Len())
		requireIndexed(t, &tables.View)
	})
}

func TestShortcutsChangeNoResult(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: start}
		tables, reference, byStamp := &Tables{}, &Tables{}, map[Stamp]string{}
		requests := rapid.SliceOfN(generate.RouteWrite(), 3, 12).Draw(t, "requests")
		// The shortcuts only apply to repeated requests, so a few requests are drawn many times.
		for _, request := range rapid.SliceOfN(rapid.SampledFrom(requests), 30, 60).Draw(t, "order") {
			reference.fingerprints = nil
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

func TestFingerprintsChangeNoResultAmongManyTopics(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: start}
		tables, reference, topics := &Tables{}, &Tables{}, topicsNamed("t", 50)
		for range 30 {
			one, other := &topics[rapid.IntRange(0, 49).Draw(t, "one")], &topics[rapid.IntRange(0, 49).Draw(t, "other")]
			var request messages.Request = masterOf(0, rapid.IntRange(0, 2).Draw(t, "version"), topics...)
			switch rapid.IntRange(0, 9).Draw(t, "change") {
			case 0:
				one.Perm, other.Perm = other.Perm, one.Perm
			case 1:
				*one, *other = *other, *one
			case 2:
				one.Name = other.Name // It is declared twice.
			case 3:
				request = masterOf(0, 3, messages.TopicConfig{Name: one.Name})
			case 4:
				request = &messages.DeleteTopic{Topic: one.Name}
			case 5:
				request = &messages.WipeWritePerm{Group: "g0"}
			}
			reference.fingerprints = nil
			require.Equal(t, reference.Apply(request, env), tables.Apply(request, env))
			require.Equal(t, dump(&reference.View), dump(&tables.View))
		}
	})
}

// sharing says which topics share a layout, and which a placement, by naming the
// first topic that has it.
func sharing(v *View) (lines []string) {
	layouts, placements := map[*layout]string{}, map[placementID]string{}
	for _, topic := range slices.Sorted(v.Topics()) {
		l := v.topics.Get(topic)
		id := v.placements.ids.Get(l.ofGroups)
		layouts[l], placements[id] = cmp.Or(layouts[l], topic), cmp.Or(placements[id], topic)
		lines = append(lines, fmt.Sprint(topic, " as ", layouts[l], " with ", placements[id]))
	}
	return append(lines, fmt.Sprint(v.layouts.Len(), v.placements.topics.Len()))
}

func TestHistoriesThatEndInTheSameRoutesEndWithTheSameSharing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		env := Env{Settings: messages.DefaultSettings(), Now: start}
		aged, fresh := &Tables{}, &Tables{}
		for _, request := range rapid.SliceOfN(generate.RouteWrite(), 10, 80).Draw(t, "history") {
			aged.Apply(request, env)
			aged.Freeze()
		}
		for _, g := range aged.Groups() {
			fresh.Apply(&messages.RegisterBroker{Group: g.Name, Addr: g.Name}, env)
		}
		route := func(v *Tables, topic string) (r messages.Route) {
			v.Route(messages.GetRoute{Topic: topic}, env, &r, nil)
			return r
		}
		for _, topic := range rapid.Permutation(slices.Sorted(aged.Topics())).Draw(t, "order") {
			fresh.Apply(&messages.RegisterTopic{Topic: topic, Queues: route(aged, topic).Queues}, env)
			require.Equal(t, route(aged, topic).Queues, route(fresh, topic).Queues)
		}
		require.Equal(t, sharing(&fresh.View), sharing(&aged.View))
	})
}

// queuesOf has every queue with its origin.
func queuesOf(v *View) map[[2]string]queue {
	queues := map[[2]string]queue{}
	for group := range v.groups.Keys() {
		for topic := range v.placements.topicsOn(group) {
			queues[[2]string{group, topic}] = v.queueOn(group, topic)
		}
	}
	return queues
}

// routesOfFormat1 returns a released route snapshot, without the file's header and checksum.
func routesOfFormat1(t require.TestingT) []byte {
	file, err := os.ReadFile("../testdata/format-1/routes.snapshot")
	require.NoError(t, err)
	return file[20 : len(file)-4]
}

func FuzzRestore(f *testing.F) {
	f.Add(routesOfFormat1(f), []byte(nil))
	whole, changes := wholeAndChangesOfFormat1(f)
	f.Add(whole, changes)
	f.Fuzz(func(t *testing.T, whole, changes []byte) {
		if view, _, err := Restore(whole, changes, 0, start); err == nil {
			requireConsistent(t, view)
			require.NotEmpty(t, dump(view))
		}
	})
}
