package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// A group that follows a peer gets the peer's queues back when the step is reconciled. So each
// command calls reconcile itself before it decides whether it has had an effect.

// administer carries out an operator's command.
func (s *step) administer(request messages.Request) messages.Reply {
	switch r := request.(type) {
	case *messages.RegisterTopic:
		return s.registerTopic(r)
	case *messages.DeleteTopic:
		return s.deleteTopic(r)
	case *messages.WipeWritePerm:
		return s.changePerm(r.Group, withoutWritePerm)
	case *messages.AddWritePerm:
		return s.changePerm(r.Group, withWritePerm)
	}
	return unsupported(request)
}

// registerTopic sets a topic's queues. It does nothing if any of their groups is unknown.
func (s *step) registerTopic(r *messages.RegisterTopic) messages.Reply {
	isOnUnknownGroup := func(q messages.Queue) bool { return !s.HasGroup(q.Group) }
	if len(r.Queues) == 0 || slices.ContainsFunc(r.Queues, isOnUnknownGroup) {
		return &messages.Done{}
	}
	if refusal := s.checkTopics([]messages.TopicConfig{{Name: r.Topic}}); refusal != nil {
		return refusal
	}
	current := func() []queue {
		queues := make([]queue, len(r.Queues))
		for i, q := range r.Queues {
			queues[i] = s.queueOn(q.Group, r.Topic)
		}
		return queues
	}
	before, routeBefore := current(), s.routeParts(r.Topic)
	for _, q := range r.Queues {
		e := s.editor(q.Group)
		e.set(e.find(r.Topic), queue{Queue: q})
		e.finish()
	}
	s.reconcile()
	// A queue's origin can change although the route stays the same.
	s.HasEffect = !s.routeParts(r.Topic).hasSameContent(routeBefore) || !slices.Equal(before, current())
	return &messages.Done{}
}

func (s *step) deleteTopic(r *messages.DeleteTopic) messages.Reply {
	before := s.routeParts(r.Topic)
	s.removeTopic(r.Topic, r.Cluster)
	for _, q := range before.layout.content().queues {
		s.countCommand(q.Value().Group)
	}
	s.reconcile()
	s.HasEffect = !s.routeParts(r.Topic).hasSameContent(before)
	return &messages.Done{}
}

// removeTopic takes a topic off the groups of a cluster, or off all groups if cluster is empty. It
// builds the new layout once, where the editors would build one for each group.
func (t *Tables) removeTopic(topic, cluster string) {
	topic, from, _ := t.topics.Entry(topic)
	var kept []queueHandle
	var editors []*editor
	for _, q := range from.content().queues {
		group := q.Value().Group
		if cluster != "" && t.groups.Get(group).cluster != cluster {
			kept = append(kept, q)
			continue
		}
		e := t.editor(group)
		e.forget(topic)
		editors = append(editors, e)
	}
	if len(editors) > 0 {
		t.moveTopics([]string{topic}, from, t.layoutOf(kept))
	}
	for _, e := range editors {
		e.finish()
	}
}

// changePerm applies change to all of a group's queues. The reply counts them all, changed or not.
func (s *step) changePerm(group string, change func(queue) queue) messages.Reply {
	anyChanged := false
	count := s.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		next := change(q)
		anyChanged = anyChanged || next.Perm != q.Perm
		return next, true
	})
	s.countCommand(group)
	s.reconcile()
	s.HasEffect = anyChanged && s.HasGroup(group) && s.groups.Get(group).follows == ""
	return &messages.TopicCount{Count: count}
}

func withoutWritePerm(q queue) queue { return q.withPerm(q.Perm &^ messages.PermWrite) }

func withWritePerm(q queue) queue { return q.withPerm(messages.PermRead | messages.PermWrite) }
