package routing

import (
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// A short sample of topics fits in a cell of a table. A long one is for a message of its own.
const shortSample, longSample = 10, 200

// sample sorts topics in place.
func sample(topics []string, most int) messages.TopicSample {
	slices.Sort(topics)
	return messages.TopicSample{Count: len(topics), Names: slices.Clone(topics[:min(len(topics), most)])}
}

// hideUnlisted takes the names out of a sample if the settings forbid listing topics.
func hideUnlisted(s messages.TopicSample, settings *messages.Settings) messages.TopicSample {
	if !settings.EnableTopicList {
		s.Names = nil
	}
	return s
}

// systemTopics are those that brokers make for themselves under a fixed name.
var systemTopics = []string{
	"TBW102", "SELF_TEST_TOPIC", "BenchmarkTest", "OFFSET_MOVED_EVENT", "SCHEDULE_TOPIC_XXXX",
	"TRANS_CHECK_MAX_TIME_TOPIC", "CHECKPOINT_TOPIC",
}

// isOwnTopic reports whether a group's brokers have made a topic for themselves, so that no
// application's producer depends on its route.
func (g *group) isOwnTopic(topic string) bool {
	isNamedAfterGroup := topic == g.name || topic == g.cluster || topic == g.cluster+"_REPLY_TOPIC"
	hasSystemPrefix := strings.HasPrefix(topic, "rmq_sys_") || strings.HasPrefix(topic, "RMQ_SYS_")
	return isNamedAfterGroup || hasSystemPrefix || isMadeOnDemand(topic) || slices.Contains(systemTopics, topic)
}

// ExplainGroup returns what depends on a group. The caller must fill in its displaced brokers.
func (v *View) ExplainGroup(name string, env Env) *messages.GroupReport {
	show := func(topics []string) messages.TopicSample {
		return hideUnlisted(sample(topics, longSample), env.Settings)
	}
	report := &messages.GroupReport{
		Group: messages.Group{Name: name}, Drained: env.Drained.has(name),
		Ordered: show(orderedOn(name, env)), Static: show(v.staticOn(name, env)),
		SlavesLack: map[string]messages.TopicSample{},
	}
	g := v.groups.Get(name)
	if g == nil {
		return report
	}
	g.describe(&report.Group, false)
	for _, m := range g.members {
		if m.ID != messages.MasterID && v.copied.Get(m.key()) != nil {
			report.SlavesLack[m.Addr] = v.Lacks(m.key(), env.Settings)
		}
	}

	undrained := env
	undrained.Drained = nil
	isWritableHere := v.writability(undrained, func(other *group) bool { return other == g })
	isWritableElsewhere := v.writability(env, func(other *group) bool { return other != g })
	isWritableInZone := v.writability(env, func(other *group) bool {
		return other != g && strings.EqualFold(other.zone, g.zone)
	})
	var stranded, strandedInZone []string
	for topic := range v.placements.topicsOn(name) {
		switch {
		case g.isOwnTopic(topic) || !isWritableHere(topic) || v.isStatic(topic, env):
		case !isWritableElsewhere(topic):
			stranded = append(stranded, topic)
		case g.zone != "" && !isWritableInZone(topic):
			strandedInZone = append(strandedInZone, topic)
		}
	}
	report.Stranded, report.StrandedInZone = show(stranded), show(strandedInZone)
	return report
}

// staticOn returns the static topics whose current mapping has queues on a group. The mappings stay when
// the group's brokers leave.
func (v *View) staticOn(group string, env Env) (topics []string) {
	for topic, mappings := range v.mappings.All() {
		i, isMapped := mappings.search(group)
		if !isMapped || !v.isStatic(topic, env) {
			continue
		}
		own := mappings.list[i]
		isOutdated := slices.ContainsFunc(mappings.list, func(m messages.Mapping) bool { return m.Epoch > own.Epoch })
		if len(own.Queues) > 0 && !isOutdated {
			topics = append(topics, topic)
		}
	}
	return topics
}

// forgetGroup changes no table. Its effect is its entry in the audit trail, from which lost groups are found.
func (s *step) forgetGroup(name string) messages.Reply {
	if g := s.groups.Get(name); g != nil {
		return messages.ErrFailed.With(name + " still has the broker " + g.lowest().Addr)
	}
	s.HasEffect, s.changed = true, true
	return &messages.Done{}
}
