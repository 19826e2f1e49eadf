package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// ignoresPerm reports whether producers take a topic's queues from its static mapping or
// its order, whatever the route's permissions say.
func (v *View) ignoresPerm(topic string, env Env) bool {
	return v.mappings.Get(topic) != nil || env.Settings.OrderMessageEnable && env.OrderConfs[topic] != ""
}

// obstacle returns why a producer cannot send to a queue, or "" if it can. RocketMQ's producer needs
// a master, the write permission and at least one write queue. A wiped queue is reported as
// read-only, because only its origin shows the difference.
func (v *View) obstacle(q messages.Queue, ignoresPerm bool, drained *Drained) messages.Obstacle {
	switch {
	case v.groups.Get(q.Group).holder(messages.MasterID) == nil:
		return messages.ObstacleNoMaster
	case q.WriteQueues > 0 && ignoresPerm:
		return ""
	case drained.has(q.Group):
		return messages.ObstacleDrained
	case q.Perm&messages.PermWrite == 0:
		return messages.ObstacleReadOnly
	case q.WriteQueues <= 0:
		return messages.ObstacleNoQueues
	}
	return ""
}

func (v *View) explain(r *messages.ExplainRoute, env Env) messages.Reply {
	if r.As != "" {
		return messages.ErrNotFound.With("there is no audience here; only the name server's port reads the addressFile")
	}
	report := &messages.RouteReport{Verdicts: []messages.Verdict{}}
	if !v.Route(messages.GetRoute{Topic: r.Topic, Zone: r.Zone}, env, &report.Route, nil) {
		return noTopic(r.Topic)
	}
	ignoresPerm := v.ignoresPerm(r.Topic, env)
	for _, shown := range report.Groups {
		q := v.queueOn(shown.Name, r.Topic)
		result := messages.Verdict{Group: shown.Name, Obstacle: v.obstacle(q.Queue, ignoresPerm, env.Drained)}
		if result.Obstacle == messages.ObstacleReadOnly && q.isWiped() {
			result.Obstacle = messages.ObstacleWiped
		}
		if shown.HasMaster() {
			result.ActingID = v.groups.Get(shown.Name).lowest().ID
		}
		report.Verdicts = append(report.Verdicts, result)
		report.Writable = report.Writable || result.Obstacle == ""
	}
	return report
}

func (v *View) findTopics(r *messages.FindTopics, env Env) messages.Reply {
	topics, enabled, setting := v.Topics(), env.Settings.EnableTopicList, "enableTopicList"
	switch g := v.groups.Get(r.Group); {
	case r.Group != "" && (g == nil || r.Cluster != "" && g.cluster != r.Cluster):
		topics = v.placements.topicsOn() // No group matches.
	case r.Group != "":
		topics = v.placements.topicsOn(r.Group)
	case r.Cluster != "":
		topics = v.placements.topicsOn(v.groupsIn(r.Cluster)...)
	case !r.Unwritable && !r.Undrainable:
		enabled, setting = env.Settings.EnableAllTopicList, "enableAllTopicList"
	}
	if !enabled {
		return messages.ErrFailed.With("the server does not list topics, because " + setting + " is false")
	}
	list, isWritable := &messages.TopicList{}, v.writability(env)
	for topic := range topics {
		if (!r.Unwritable || !isWritable(topic)) && (!r.Undrainable || v.ignoresPerm(topic, env)) {
			list.Topics = append(list.Topics, topic)
		}
	}
	slices.Sort(list.Topics)
	return list
}

// writability returns a function that reports whether producers can send to a topic. It looks at each
// layout only once, since thousands of topics may share one.
func (v *View) writability(env Env) func(topic string) bool {
	type kind struct {
		layout      *layout
		ignoresPerm bool
	}
	known := map[kind]bool{}
	return func(topic string) bool {
		k := kind{v.topics.Get(topic), v.ignoresPerm(topic, env)}
		if _, isKnown := known[k]; !isKnown {
			known[k] = slices.ContainsFunc(k.layout.queues, func(q queueHandle) bool {
				return v.obstacle(q.Value(), k.ignoresPerm, env.Drained) == ""
			})
		}
		return known[k]
	}
}

// Fleet returns the state of every group. The tables do not know which groups were lost, so the
// caller must fill those in.
func (v *View) Fleet(env Env) *messages.Fleet {
	fleet := &messages.Fleet{
		Groups: []messages.GroupState{}, Drained: env.Drained.names(), Lost: []messages.LostGroup{},
	}
	for _, g := range v.Groups() {
		state := messages.GroupState{Group: g, Drained: env.Drained.has(g.Name)}
		if g.HasMaster() { // The server itself wipes a group that has lost its master.
			state.WipedTopics = v.WipedTopics(g.Name)
		} else if g.ActingMaster && env.Settings.SupportActingMaster {
			state.ActingID = g.Members[0].ID
		}
		for _, m := range v.groups.Get(g.Name).members {
			if v.brokers.Get(m.key()).unheard {
				state.Unheard++
			}
		}
		fleet.Groups = append(fleet.Groups, state)
	}
	return fleet
}
