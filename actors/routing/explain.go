package routing

import (
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// ignoresPerm reports whether producers take a topic's queues from its static mapping or
// its order, whatever the route's permissions say.
func (v *View) ignoresPerm(topic string, env Env) bool {
	return v.mappings.Get(topic) != nil || env.Settings.OrderMessageEnable && env.OrderConfs[topic] != ""
}

// obstacle follows RocketMQ's producer, which needs a master, the write permission and
// a queue. It cannot tell a wipe from what the broker has declared.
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
	report := &messages.RouteReport{Verdicts: []messages.Verdict{}}
	if r.As != "" {
		return messages.ErrNotFound.With("there is no audience here; only the name server's port reads the addressFile")
	}
	if !v.Route(messages.GetRoute{Topic: r.Topic, Zone: r.Zone}, env, &report.Route, nil) {
		return noTopic(r.Topic)
	}
	for i, shown := range report.Groups {
		stored, _ := v.topics.Get(r.Topic).queueOf(shown.Name)
		verdict, origins := messages.Verdict{Group: shown.Name, Obstacle: v.obstacle(stored, v.ignoresPerm(r.Topic, env), env.Drained)}, v.origins.Get(shown.Name)
		if verdict.Obstacle == messages.ObstacleReadOnly && (queue{stored, origins.of(r.Topic)}).isWiped() {
			verdict.Obstacle = messages.ObstacleWiped
		}
		if report.Groups[i].HasMaster() {
			verdict.ActingID = v.groups.Get(shown.Name).lowest().ID
		}
		report.Verdicts, report.Writable = append(report.Verdicts, verdict), report.Writable || verdict.Obstacle == ""
	}
	return report
}

func (v *View) findTopics(r *messages.FindTopics, env Env) messages.Reply {
	topics, enabled, setting := v.Topics(), env.Settings.EnableTopicList, "enableTopicList"
	switch g := v.groups.Get(r.Group); {
	case r.Group != "" && (g == nil || r.Cluster != "" && g.cluster != r.Cluster):
		topics = v.placements.topicsOn()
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

// writability looks at each layout once, since thousands of topics may share one.
func (v *View) writability(env Env) func(topic string) bool {
	type kind struct {
		layout      *layout
		ignoresPerm bool
	}
	known := map[kind]bool{}
	return func(topic string) bool {
		k := kind{v.topics.Get(topic), v.ignoresPerm(topic, env)}
		if _, isKnown := known[k]; !isKnown {
			known[k] = slices.ContainsFunc(k.layout.queues, func(q queueHandle) bool { return v.obstacle(q.Value(), k.ignoresPerm, env.Drained) == "" })
		}
		return known[k]
	}
}

// Fleet returns all of a [messages.Fleet] that the tables know.
func (v *View) Fleet(env Env) *messages.Fleet {
	fleet := &messages.Fleet{Groups: []messages.GroupState{}, Drained: env.Drained.Names(), Lost: []messages.LostGroup{}}
	for _, g := range v.Groups() {
		state := messages.GroupState{Group: g, Drained: env.Drained.has(g.Name)}
		if g.HasMaster() { // Otherwise a wipe may be the server's own.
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

// HasGroup reports whether a group has any broker.
func (v *View) HasGroup(name string) bool { return v.groups.Get(name) != nil }

// LastHeard returns the zero time for a broker that this server does not hear itself,
// or has not heard since it was restored.
func (v *View) LastHeard(broker BrokerKey) time.Time {
	if live := v.brokers.Get(broker); live != nil && !live.unheard && !live.member.isSecondHand() {
		return live.LastSeen
	}
	return time.Time{}
}
