package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A peer of an earlier release takes no commands, so a group that follows one gets the peer's queues
// back when the step is reconciled. That is why each command calls reconcile itself before it decides
// whether it has had an effect.

// administer carries out an operator's command.
func (s *step) administer(request messages.Request) messages.Reply {
	switch r := request.(type) {
	case *messages.RegisterTopic:
		return s.registerTopic(r)
	case *messages.DeleteTopic:
		return s.deleteTopic(r)
	case *messages.WipeWritePerm:
		return s.changePerm(r.Group, command{isWipe: true})
	case *messages.AddWritePerm:
		return s.changePerm(r.Group, command{})
	case *messages.ForgetGroup:
		return s.forgetGroup(r.Group)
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
		s.setByCommand(r.Topic, queue{Queue: q}, true)
		s.recordCommand(registerKey(r.Topic, q.Group), command{queue: q})
	}
	s.reconcile()
	// A queue's origin can change although the route stays the same.
	s.HasEffect = !s.routeParts(r.Topic).hasSameContent(routeBefore) || !slices.Equal(before, current())
	return &messages.Done{}
}

// setByCommand sets one queue of a RegisterTopic. isManual says what the queue is, if it is new.
func (s *step) setByCommand(topic string, q queue, isManual bool) {
	e := s.editor(q.Group)
	old := e.find(topic)
	e.set(old, q)
	e.finish()
	if !old.hasQueue && isManual {
		cow.Include(s.epoch, &s.manual, q.Group, topic)
	} else if !s.isManual(q.Group, topic) { // A broker may be creating the topic again.
		s.declarations[q.Group].note(topic, s.Now)
	}
}

func (s *step) deleteTopic(r *messages.DeleteTopic) messages.Reply {
	before := s.routeParts(r.Topic)
	isInCluster := func(group string) bool { return r.Cluster == "" || s.groups.Get(group).cluster == r.Cluster }
	s.removeTopic(r.Topic, isInCluster)
	s.recordCommand(deleteKey(r.Topic, r.Cluster), command{})
	s.reconcile()
	s.HasEffect = !s.routeParts(r.Topic).hasSameContent(before)
	return &messages.Done{}
}

// removeTopic takes a topic off the chosen groups. It builds the new layout once, where the editors
// would build one for each group.
func (t *Tables) removeTopic(topic string, isChosen func(group string) bool) {
	topic, from, _ := t.topics.Entry(topic)
	var kept []queueHandle
	var editors []*editor
	for _, q := range from.content().queues {
		group := q.Value().Group
		if !isChosen(group) {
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

// changePerm applies a permCommand to all of a group's queues. The reply counts them all, changed or not.
func (s *step) changePerm(group string, c command) messages.Reply {
	change, anyChanged := c.permChange(), false
	count := s.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		next := change(q)
		anyChanged = anyChanged || next.Perm != q.Perm
		return next, true
	})
	// Peers that are cut off may have the group, and must end their wipes. But a wipe of an unknown
	// group has no effect that they could copy.
	if s.HasGroup(group) || !c.isWipe {
		s.recordCommand(permKey(group), c)
	}
	s.reconcile()
	s.HasEffect = anyChanged && s.HasGroup(group) && s.groups.Get(group).follows == ""
	return &messages.TopicCount{Count: count}
}

func withoutWritePerm(q queue) queue { return q.withPerm(q.Perm &^ messages.PermWrite) }

func withWritePerm(q queue) queue { return q.withPerm(messages.PermRead | messages.PermWrite) }
