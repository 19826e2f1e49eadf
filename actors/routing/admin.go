package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// administer carries out an operator's command.
func (s *step) administer(request messages.Request) messages.Reply {
	var reply messages.Reply = &messages.Done{}
	var amended []string
	hadChanged := s.changed
	s.changed = false
	switch r := request.(type) {
	case *messages.RegisterTopic:
		reply = s.registerTopic(r)
	case *messages.DeleteTopic:
		for _, q := range s.topics.Get(r.Topic).content().queues {
			amended = append(amended, q.Value().Group)
		}
		s.deleteTopic(r)
	case *messages.WipeWritePerm:
		amended = append(amended, r.Group)
		reply = &messages.TopicCount{Count: s.wipeWritePerm(r.Group)}
	case *messages.AddWritePerm:
		amended = append(amended, r.Group)
		reply = &messages.TopicCount{Count: s.addWritePerm(r.Group)}
	default:
		reply = unsupported(request)
	}
	s.HasEffect, s.changed = s.changed, s.changed || hadChanged
	// Peers must learn of a command even if it has had no effect here.
	for _, group := range amended {
		s.countAmendment(group)
	}
	return reply
}

func (s *step) countAmendment(name string) {
	if g := s.groups.Get(name); g != nil && s.Settings.Peers != "" {
		g = g.clone()
		g.amendments++
		s.putGroup(g)
	}
}

func (s *step) registerTopic(r *messages.RegisterTopic) messages.Reply {
	if len(r.Queues) == 0 || slices.ContainsFunc(r.Queues, func(q messages.Queue) bool { return s.groups.Get(q.Group) == nil }) {
		return &messages.Done{}
	}
	if refusal := s.checkTopics([]messages.TopicConfig{{Name: r.Topic}}); refusal != nil {
		return refusal
	}
	for _, q := range r.Queues {
		e := s.editor(q.Group)
		e.set(e.find(r.Topic), queue{Queue: q})
		e.finish()
	}
	return &messages.Done{}
}

// deleteTopic builds one layout, and not one for each group that loses the topic.
func (t *Tables) deleteTopic(r *messages.DeleteTopic) {
	topic, from, _ := t.topics.Entry(r.Topic)
	var kept []queueHandle
	var editors []*editor
	for _, q := range from.content().queues {
		if group := q.Value().Group; r.Cluster != "" && t.groups.Get(group).cluster != r.Cluster {
			kept = append(kept, q)
		} else {
			e := t.editor(group)
			e.forget(e.find(topic))
			editors = append(editors, e)
		}
	}
	if len(editors) > 0 {
		t.moveTopics([]string{topic}, from, t.layoutOf(kept))
	}
	for _, e := range editors {
		e.finish()
	}
}

func (t *Tables) wipeWritePerm(group string) int {
	return t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		return q.withPerm(q.Perm &^ messages.PermWrite), true
	})
}

func (t *Tables) addWritePerm(group string) int {
	return t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		return q.withPerm(messages.PermRead | messages.PermWrite), true
	})
}
