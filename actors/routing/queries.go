package routing

import (
	"fmt"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
)

// The bits of a topic's SysFlag.
const (
	flagUnit           = 1
	flagUnitSubscribed = 2
)

// Answer replies to a request that only reads the tables.
func (v *View) Answer(request messages.Request, env Env) messages.Reply {
	switch r := request.(type) {
	case *messages.GetRoute:
		route := &messages.Route{}
		if !v.Route(*r, env, route, nil) {
			return messages.ErrNoTopic.With(messages.ErrNoTopic.Error() + ": " + r.Topic)
		}
		return route
	case *messages.GetClusters:
		return &messages.Clusters{Groups: v.Groups()}
	case *messages.GetMembers:
		var shown messages.Group
		if g := v.groups.get(r.Group); g != nil {
			g.describe(&shown, false)
		}
		return &messages.Members{Cluster: r.Cluster, Group: r.Group, Members: shown.Members}
	case *messages.ListTopics:
		return v.listTopics(r, env.Settings)
	}
	return unsupported(request)
}

func (v *View) listTopics(r *messages.ListTopics, settings *messages.Settings) messages.Reply {
	flagged := func(mask, want int32) func(*layout) bool {
		return func(l *layout) bool { return l.queues[0].Value().SysFlag&mask == want }
	}
	enabled := settings.EnableTopicList
	var match func(*layout) bool
	switch r.Filter {
	case messages.SystemTopics:
		return v.systemTopics()
	case messages.AllTopics:
		enabled, match = settings.EnableAllTopicList, func(*layout) bool { return true }
	case messages.ClusterTopics:
		match = v.inCluster(r.Cluster)
	case messages.UnitTopics:
		match = flagged(flagUnit, flagUnit)
	case messages.UnitSubscribedTopics:
		match = flagged(flagUnitSubscribed, flagUnitSubscribed)
	case messages.UnitSubscribedOnlyTopics:
		match = flagged(flagUnit|flagUnitSubscribed, flagUnitSubscribed)
	default:
		return messages.ErrFailed.With(fmt.Sprintf("unknown topic filter %d", r.Filter))
	}
	if !enabled {
		return messages.ErrFailed.With("disable") // Java's whole remark.
	}
	list := &messages.TopicList{}
	for name, l := range v.topics.all() {
		if match(l) {
			list.Topics = append(list.Topics, name)
		}
	}
	slices.Sort(list.Topics)
	return list
}

func (v *View) inCluster(cluster string) func(*layout) bool {
	return memoized(func(l *layout) bool {
		return slices.ContainsFunc(l.queues, func(q unique.Handle[queue]) bool {
			return v.groups.get(q.Value().Group).cluster == cluster
		})
	})
}

// memoized makes a test of every topic cost one test of each layout.
func memoized[K comparable](test func(K) bool) func(K) bool {
	known := map[K]bool{}
	return func(key K) bool {
		result, ok := known[key]
		if !ok {
			result = test(key)
			known[key] = result
		}
		return result
	}
}

func (v *View) systemTopics() *messages.TopicList {
	list := &messages.TopicList{}
	for _, g := range v.sortedGroups() {
		list.Topics = append(list.Topics, g.cluster, g.name)
		if list.BrokerAddr == "" {
			list.BrokerAddr = g.lowest().Addr
		}
	}
	slices.Sort(list.Topics)
	list.Topics = slices.Compact(list.Topics)
	return list
}
