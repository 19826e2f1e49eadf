package routing

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// These tests count bytes and nodes instead of measuring time, so a busy machine cannot fail them.

type fleet struct {
	Tables
	env Env
}

func newFleet() *fleet { return &fleet{env: Env{Settings: messages.DefaultSettings(), Now: start}} }

func topicsNamed(prefix string, count int) (topics []messages.TopicConfig) {
	for i := range count {
		name, perm := fmt.Sprint(prefix, i), 6-2*int32(i%2)
		topics = append(topics, messages.TopicConfig{Name: name, ReadQueues: 8, WriteQueues: 8, Perm: perm})
	}
	return topics
}

func masterOf(group int, version int, topics ...messages.TopicConfig) *messages.RegisterBroker {
	name := fmt.Sprint("g", group)
	return &messages.RegisterBroker{
		Cluster: "c", Group: name, Addr: name, Version: messages.DataVersion{Counter: int64(version)}, Topics: topics,
	}
}

func (f *fleet) publish(request messages.Request) messages.Reply {
	defer f.Freeze()
	return f.Apply(request, f.env).Reply
}

func (f *fleet) join(groups int, topics []messages.TopicConfig) *fleet {
	for g := range groups {
		f.publish(masterOf(g, 0, topics...))
	}
	return f
}

// vary gives each topic a route of its own, one update at a time.
func (f *fleet) vary(topics []messages.TopicConfig) {
	for i, topic := range topics {
		topic.WriteQueues = int32(100 + i)
		f.publish(masterOf(0, 1+i, topic))
	}
}

func memory() (stats runtime.MemStats) {
	for range 3 { // Package unique frees in steps.
		runtime.GC()
	}
	runtime.ReadMemStats(&stats)
	return stats
}

func allocatedBy(work func()) float64 {
	before := memory()
	work()
	return float64(memory().TotalAlloc - before.TotalAlloc)
}

func heldBy[T any](build func() T) (T, float64) {
	before := memory()
	built := build()
	return built, float64(memory().HeapAlloc) - float64(before.HeapAlloc)
}

func TestAnAgedFleetCostsWhatAFreshOneDoes(t *testing.T) {
	const groups = 100
	topics := topicsNamed("t", shortened(3000, 2))
	costs := func(age func(*fleet)) []float64 {
		f, heap := heldBy(func() *fleet {
			f := newFleet().join(groups, topics)
			age(f)
			for _, d := range f.declarations { // The next full registration would end these waits.
				d.keepWaits(nil)
			}
			return f
		})
		snapshot := new(Saver).Whole(&f.View, false)
		joining := allocatedBy(func() { f.publish(masterOf(groups, 0, topics...)) })
		return []float64{heap, float64(len(snapshot)), joining}
	}
	fresh := costs(func(*fleet) {})
	require.Less(t, fresh[0], 5.0*groups*float64(len(topics)), "bytes for a queue")
	for name, age := range map[string]func(*fleet){
		"updates, undone one by one": func(f *fleet) {
			f.vary(topics)
			for i, topic := range topics {
				f.publish(masterOf(0, -1-i, topic))
			}
		},
		"topics deleted, and created group by group": func(f *fleet) {
			for _, topic := range topics[:len(topics)/15] {
				f.publish(&messages.DeleteTopic{Topic: topic.Name})
				for g := range groups {
					f.publish(masterOf(g, 0, topic))
				}
			}
		},
		"new masters": func(f *fleet) {
			for g := range groups {
				r := masterOf(g, 0, topics...)
				r.Addr += "'"
				f.publish(r)
			}
		},
	} {
		require.InEpsilonSlice(t, fresh, costs(age), 0.2, name)
	}
}

func TestTheMemoryOfTopicsReturns(t *testing.T) {
	topics := topicsNamed("t", shortened(30_000, 3))
	_, full := heldBy(func() *fleet { return newFleet().join(2, topics) })
	f, left := heldBy(func() *fleet {
		f := newFleet().join(2, topics)
		for _, topic := range topics[2:] {
			f.publish(&messages.DeleteTopic{Topic: topic.Name})
		}
		return f
	})
	require.Less(t, left, full/50)
	require.Equal(t, 2, f.TopicCount())
	runtime.KeepAlive(topics)
}

// The test plants invalid entries in the tables, so any code that visits them panics.
func TestAChangeVisitsNoOtherGroupsTopicsOrLeases(t *testing.T) {
	f := newFleet()
	for i := range 100 {
		name := fmt.Sprint("poisoned", i)
		f.topics.Put(f.epoch, name, &layout{queues: make([]queueHandle, 1)})
		f.mappings.Put(f.epoch, name+" without a topic", &mappingSet{[]messages.Mapping{{Group: "gone"}}})
		f.brokers.Put(f.epoch, BrokerKey{Addr: name}, nil)
	}
	f.env.Channel, f.env.Settings.DeleteTopicWithBrokerRegistration = 7, true
	slave := masterOf(0, 0)
	slave.ID, slave.Addr, slave.ActingMaster = 1, "slave", messages.ActingMasterOn
	for _, change := range []func(){
		func() { f.publish(masterOf(0, 0, topicsNamed("t", 3)...)) },
		func() { f.publish(masterOf(0, 1, topicsNamed("t", 2)...)) },
		func() { f.publish(slave) },
		func() { f.publish(&messages.WipeWritePerm{Group: "g0"}) },
		func() { f.publish(&messages.AddWritePerm{Group: "g0"}) },
		func() { f.Disconnect(f.env) },
	} {
		old := f.Freeze()
		change()
		event := f.Freeze().EventSince(old, nil).Whole()
		require.NotZero(t, len(event.Routes)+len(event.RemovedTopics))
		f.BrokersSince(old)
	}
	require.Equal(t, []int{100, 100, 100}, []int{f.topics.Len(), f.mappings.Len(), f.brokers.Len()})
}

func TestPublishingCostsWhatChanged(t *testing.T) {
	costBeside := func(others int) float64 {
		f, r := newFleet().join(1, topicsNamed("other", others)), masterOf(1, 0, topicsNamed("t", 50)...)
		return allocatedBy(func() { f.publish(r) })
	}
	many := shortened(200_000, 4)
	require.Less(t, costBeside(many), 2.5*costBeside(many/10))
}

func TestAGroupThatJoinsOrLeavesATopicTouchesNoOtherGroupsIndex(t *testing.T) {
	topics := topicsNamed("t", 2)
	f := newFleet().join(2000, topics)
	join, leave := masterOf(2000, 0, topics...), &messages.UnregisterBroker{Cluster: "c", Addr: "g7"}
	for _, request := range []messages.Request{join, leave} {
		old := f.Freeze()
		f.publish(request)
		require.Len(t, cow.Changed(old.placements.of, f.placements.of), 1)
	}
	deleting := allocatedBy(func() { f.publish(&messages.DeleteTopic{Topic: "t0"}) })
	require.Less(t, deleting, 2000*2000.0, "bytes for each group")
}

func TestAnEventHoldsLessThanTheTablesWhenEveryRouteDiffers(t *testing.T) {
	topics := topicsNamed("t", shortened(2000, 3))
	f, tables := heldBy(func() *fleet {
		f := newFleet().join(100, topics)
		f.vary(topics)
		return f
	})
	routes := 0
	require.Less(t, allocatedBy(func() {
		for range f.EventSince(&View{}, nil).EachRoute() {
			routes++
		}
	}), tables/2)
	require.Len(t, topics, routes)
	whole, held := heldBy(func() *messages.Event { return f.EventSince(&View{}, nil).Whole() })
	require.Less(t, held, 40.0*100*float64(len(topics)), "bytes for a queue, of which a messages.Queue is 32")
	require.Len(t, whole.Routes, routes)
	runtime.KeepAlive(f)
}

// scattered returns the registrations of 100 groups, among which each topic is on a random four.
func scattered(topics int) (masters []*messages.RegisterBroker) {
	for group := range 100 {
		masters = append(masters, masterOf(group, 0))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for _, topic := range topicsNamed("t", topics) {
		for _, group := range random.Perm(len(masters))[:4] {
			masters[group].Topics = append(masters[group].Topics, topic)
		}
	}
	return masters
}

func fleetOf(masters []*messages.RegisterBroker) *fleet {
	f := newFleet()
	for _, master := range masters {
		f.publish(master)
	}
	return f
}

func TestScatteredTopicsTakeLittleMemory(t *testing.T) {
	const topics = 5000
	masters := scattered(topics)
	f, held := heldBy(func() *fleet { return fleetOf(masters) })
	require.Less(t, held/topics, 500.0, "bytes for a topic, of which an index that is not packed needs about 545")
	requireIndexed(t, &f.View)
	for _, master := range masters[:50] {
		f.publish(&messages.UnregisterBroker{Cluster: master.Cluster, Addr: master.Addr})
	}
	requireIndexed(t, &f.View)
}

func TestAPeerThatAgreesCostsOnlyWhatChanges(t *testing.T) {
	masters := scattered(shortened(10_000, 2))
	own, tables := heldBy(func() *fleet { return fleetOf(masters) })
	peer := fleetOf(masters)
	sent := peer.Freeze()
	mirror, held := heldBy(func() *Mirror {
		var m Mirror
		require.NoError(t, m.Apply(sent.DeltaSince(&View{}, start), start))
		m.ShareTopics(own.Freeze())
		return &m
	})
	require.Less(t, held, tables/10)
	own.Hear("peer", mirror.PeerSnapshot(), own.env)

	for _, master := range masters {
		peer.publish(master)
	}
	require.Equal(t, sent.Revision(), peer.Revision(), "only a new revision is saved, or sent to a peer")

	update := masterOf(0, 1, messages.TopicConfig{Name: masters[0].Topics[0].Name, WriteQueues: 99})
	peer.publish(update)
	delta, shared := peer.Freeze().DeltaSince(sent, start), own.Freeze()
	require.Less(t, len(delta), 500)
	before, routes := mirror.PeerSnapshot(), dump(shared)
	require.Less(t, allocatedBy(func() {
		require.NoError(t, mirror.Apply(delta, start))
		mirror.ShareTopics(shared)
		own.Hear("peer", mirror.PeerSnapshot(), own.env)
	}), 30_000.0)
	require.True(t, mirror.PeerSnapshot().Agrees(&peer.View))
	require.Equal(t, routes, dump(shared), "a delta has changed the server's own View")

	own.publish(update)
	mirror.ShareTopics(own.Freeze())
	require.Len(t, cow.Changed(before.view.topics, mirror.PeerSnapshot().view.topics), 1)
	require.Empty(t, cow.Changed(own.topics, mirror.PeerSnapshot().view.topics))
}
