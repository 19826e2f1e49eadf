// Package generate draws requests for property tests. Names come from small
// sets, so that they collide often.
package generate

import (
	"flag"
	"time"

	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/messages"
)

// FixSeed makes runs repeatable. Call it from TestMain; -rapid.seed overrides it.
func FixSeed() { _ = flag.Set("rapid.seed", "1") } // Package rapid defines the flag.

func oneOf[T any](t *rapid.T, label string, choices ...T) T {
	return rapid.SampledFrom(choices).Draw(t, label)
}

// Topic draws a topic's name.
func Topic() *rapid.Generator[string] { return rapid.SampledFrom([]string{"t", "u", "v", "w"}) }

// RouteWrite draws a request that may change the routing tables. Half of the kinds are registrations.
func RouteWrite() *rapid.Generator[messages.Request] {
	return rapid.Custom(func(t *rapid.T) messages.Request {
		cluster, group := oneOf(t, "cluster", "c", "c", "d"), oneOf(t, "group", "a", "b", "e")
		addr, topic := oneOf(t, "addr", "h:1", "h:2", "h:3", "h:4", "h:5"), Topic().Draw(t, "topic")
		switch rapid.IntRange(0, 11).Draw(t, "kind") {
		case 6:
			return &messages.UnregisterBroker{Cluster: cluster, Group: group, Addr: addr}
		case 7:
			return &messages.Heartbeat{Cluster: cluster, Addr: addr}
		case 8:
			queue := messages.Queue{Group: group, ReadQueues: 1, Perm: 6}
			return &messages.RegisterTopic{Topic: topic, Queues: []messages.Queue{queue}}
		case 9:
			return &messages.DeleteTopic{Topic: topic, Cluster: oneOf(t, "only", "", cluster)}
		case 10:
			return &messages.WipeWritePerm{Group: group}
		case 11:
			return &messages.AddWritePerm{Group: group}
		}
		return registration(t, &messages.RegisterBroker{Cluster: cluster, Group: group, Addr: addr})
	})
}

func registration(t *rapid.T, r *messages.RegisterBroker) *messages.RegisterBroker {
	r.ID, r.Zone = oneOf[int64](t, "id", 0, 0, 1, 2, -1), oneOf(t, "zone", "", "east")
	r.Version.Counter = oneOf[int64](t, "counter", 0, 1)
	r.Version.StateVersion = oneOf[int64](t, "state", 0, 0, 1)
	r.ActingMaster = oneOf(t, "acting", messages.ActingMasterUnknown, messages.ActingMasterOff, messages.ActingMasterOn)
	r.Timeout, r.FilterServers = oneOf(t, "timeout", 0, time.Minute), oneOf(t, "filters", nil, []string{"f:1"})
	for _, name := range rapid.SliceOfNDistinct(Topic(), 0, 4, rapid.ID).Draw(t, "topics") {
		queues := oneOf[int32](t, "queues", 4, 8)
		r.Topics = append(r.Topics, messages.TopicConfig{Name: name, ReadQueues: queues, Perm: 6})
	}
	for _, name := range rapid.SliceOfN(Topic(), 0, 1).Draw(t, "static") {
		mapping := messages.Mapping{Topic: name, Epoch: r.Version.Counter, Queues: []messages.QueueID{{Logical: 1}}}
		r.Mappings = append(r.Mappings, mapping)
	}
	return r
}
