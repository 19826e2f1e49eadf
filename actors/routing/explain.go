package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// isStatic reports whether producers take a topic's queues from its static mapping, whatever the
// route's permissions say.
func (v *View) isStatic(topic string, env Env) bool {
	return v.mappings.Get(topic) != nil && orderOf(topic, env) == ""
}

// obstacle returns why a producer cannot send to a topic's queue, or "" if it can. RocketMQ's producer
// needs a master, the write permission and at least one write queue. A wiped queue is reported as
// read-only, because only its origin shows the difference.
func (v *View) obstacle(topic string, q messages.Queue, env Env) messages.Obstacle {
	g, order := v.groups.Get(q.Group), orderOf(topic, env)
	switch {
	case g.holder(messages.MasterID) == nil:
		return messages.ObstacleNoMaster
	case v.lacksTopic(q.Group, v.copiedByMaster(g), topic):
		return messages.ObstacleNotOnMaster
	case order != "" && !hasQueuesIn(order, q.Group):
		return messages.ObstacleNotInOrder
	case q.WriteQueues > 0 && v.isStatic(topic, env):
		return ""
	case env.Drained.has(q.Group):
		return messages.ObstacleDrained
	case q.Perm&messages.PermWrite == 0 && order == "":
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
	for _, shown := range report.Groups {
		q := v.queueOn(shown.Name, r.Topic)
		result := messages.Verdict{Group: shown.Name, Obstacle: v.obstacle(r.Topic, q.Queue, env)}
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
	case !r.Unwritable && !r.Undrainable && !r.Stranded:
		enabled, setting = env.Settings.EnableAllTopicList, "enableAllTopicList"
	}
	if !enabled {
		return messages.ErrFailed.With("the server does not list topics, because " + setting + " is false")
	}
	list, isWritable := &messages.TopicList{}, v.writability(env, anyGroup)
	strandedOn := v.stranding(env, isWritable)
	isStranded := func(topic string) bool {
		drained := strandedOn(topic)
		return len(drained) > 0 && (r.Group == "" || slices.Contains(drained, r.Group))
	}
	for topic := range topics {
		isLeftOut := r.Unwritable && isWritable(topic) || r.Undrainable && !v.isStatic(topic, env) ||
			r.Stranded && !isStranded(topic)
		if !isLeftOut {
			list.Topics = append(list.Topics, topic)
		}
	}
	slices.Sort(list.Topics)
	return list
}

func anyGroup(*group) bool { return true }

// writability returns a function that reports whether producers can send to a topic on one of the groups
// that count. Where it can, it looks at each layout only once, since thousands of topics may share one.
func (v *View) writability(env Env, counts func(*group) bool) func(topic string) bool {
	var lackedByAMaster []string
	for name, g := range v.groups.All() {
		lackedByAMaster = append(lackedByAMaster, v.lacking(name, v.copiedByMaster(g))...)
	}
	slices.Sort(lackedByAMaster)
	check := func(topic string) bool {
		return slices.ContainsFunc(v.topics.Get(topic).queues, func(handle queueHandle) bool {
			q := handle.Value()
			return counts(v.groups.Get(q.Group)) && v.obstacle(topic, q, env) == ""
		})
	}
	known := map[*layout]bool{}
	return func(topic string) bool {
		_, isLacked := slices.BinarySearch(lackedByAMaster, topic)
		if isLacked || v.isStatic(topic, env) || orderOf(topic, env) != "" {
			return check(topic)
		}
		l := v.topics.Get(topic)
		if _, isKnown := known[l]; !isKnown {
			known[l] = check(topic)
		}
		return known[l]
	}
}

// Fleet returns the state of every group. The tables do not know which groups were lost or have
// rival masters, so the caller must fill those in.
func (v *View) Fleet(env Env) *messages.Fleet {
	fleet := &messages.Fleet{
		Groups: []messages.GroupState{}, Drained: env.Drained.names(), Lost: []messages.LostGroup{},
	}
	fleet.DrainReasons = env.Drained.reasons()
	stranded := v.strandedByGroup(env)
	for _, g := range v.Groups() {
		state := messages.GroupState{Group: g, Drained: env.Drained.has(g.Name)}
		state.DrainReason = fleet.DrainReasons[g.Name]
		if topics := stranded[g.Name]; len(topics) > 0 {
			state.Stranded = hideUnlisted(sample(topics, shortSample), env.Settings)
		}
		if g.HasMaster() { // The server itself wipes a group that has lost its master.
			state.WipedTopics = v.WipedTopics(g.Name)
		} else if g.ActingMaster && env.Settings.SupportActingMaster {
			state.ActingID = g.Members[0].ID
		}
		if lacking := v.lacking(g.Name, v.copiedByMaster(v.groups.Get(g.Name))); len(lacking) > 0 {
			state.MasterLacks = hideUnlisted(sample(lacking, shortSample), env.Settings)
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
