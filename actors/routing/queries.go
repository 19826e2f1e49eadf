package routing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// These are the bits of a topic's SysFlag.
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
			return noTopic(r.Topic)
		}
		return route
	case *messages.GetClusters:
		return &messages.Clusters{Groups: v.Groups()}
	case *messages.GetMembers:
		var shown messages.Group
		if g := v.groups.Get(r.Group); g != nil {
			g.describe(&shown, false)
		}
		return &messages.Members{Cluster: r.Cluster, Group: r.Group, Members: shown.Members}
	case *messages.ListTopics:
		return v.listTopics(r, env.Settings)
	case *messages.FindTopics:
		return v.findTopics(r, env)
	case *messages.ExplainRoute:
		return v.explain(r, env)
	}
	return unsupported(request)
}

func noTopic(topic string) *messages.Error {
	return messages.ErrNoTopic.With(messages.ErrNoTopic.Error() + ": " + topic)
}

func (v *View) listTopics(r *messages.ListTopics, settings *messages.Settings) messages.Reply {
	enabled := settings.EnableTopicList
	var topics iter.Seq[string]
	switch r.Filter {
	case messages.SystemTopics:
		return v.systemTopics()
	case messages.AllTopics:
		enabled, topics = settings.EnableAllTopicList, v.Topics()
	case messages.ClusterTopics:
		topics = v.placements.topicsOn(v.groupsIn(r.Cluster)...)
	case messages.UnitTopics:
		topics = v.flagged(flagUnit, flagUnit)
	case messages.UnitSubscribedTopics:
		topics = v.flagged(flagUnitSubscribed, flagUnitSubscribed)
	case messages.UnitSubscribedOnlyTopics:
		topics = v.flagged(flagUnit|flagUnitSubscribed, flagUnitSubscribed)
	default:
		return messages.ErrFailed.With(fmt.Sprintf("unknown topic filter %d", r.Filter))
	}
	if !enabled {
		return messages.ErrFailed.With("disable") // Java's server says exactly this.
	}
	return &messages.TopicList{Topics: slices.Sorted(topics)}
}

func (v *View) groupsIn(cluster string) (names []string) {
	for name, g := range v.groups.All() {
		if g.cluster == cluster {
			names = append(names, name)
		}
	}
	return names
}

// flagged yields the topics whose first queue has the wanted bits of SysFlag under mask.
func (v *View) flagged(mask, want int32) iter.Seq[string] {
	return func(yield func(string) bool) {
		for topic, l := range v.topics.All() {
			if l.queues[0].Value().SysFlag&mask == want && !yield(topic) {
				return
			}
		}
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
