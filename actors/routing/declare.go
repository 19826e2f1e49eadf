package routing

import "github.com/actor-namesrv/namesrv/messages"

// declareTopics takes the topics of a master, or of the slave with the lowest id in a group without
// a master. Unless overwrite is set, existing queues stay as they are, so that an operator's
// WipeWritePerm survives the broker's periodic registrations.
func (s *step) declareTopics(r *messages.RegisterBroker, current term, overwrite bool) {
	if s.Settings.DeleteTopicWithBrokerRegistration && len(r.Mappings) == 0 {
		s.dropUndeclared(r)
	}
	e := s.editor(r.Group)
	e.fingerprints = s.fingerprintsFor(r.Group, max(len(r.Topics), e.origins.queues))
	if latest := s.commands.Get(permKey(r.Group)); !latest.isWipe && s.Settings.Peers != "" {
		e.writePermAddedAt = latest.at
	}
	queueOf := func(topic *messages.TopicConfig) queue { return declaredQueue(r, topic, current) }
	e.fingerprints.renew(r.Topics, queueOf, func(topic *messages.TopicConfig) bool {
		return e.declare(topic.Name, queueOf(topic), overwrite, r.ID == messages.MasterID)
	})
	e.finish()
	s.Unwiped = e.unwiped
}

// declaredQueue returns the queue that a registration asks for. A slave that acts as the master
// takes no messages, so its queues are read-only.
func declaredQueue(r *messages.RegisterBroker, topic *messages.TopicConfig, current term) queue {
	q := queue{
		Queue: messages.Queue{
			Group: r.Group, ReadQueues: topic.ReadQueues, WriteQueues: topic.WriteQueues,
			Perm: topic.Perm, SysFlag: topic.SysFlag,
		},
		origin: origin{setBy: current},
	}
	if r.ID != messages.MasterID && r.ActingMaster == messages.ActingMasterOn {
		return withoutWritePerm(q)
	}
	return q
}

// declare applies one topic of a registration. It reports whether the topic now has exactly the
// declared queue.
func (e *editor) declare(topic string, declared queue, overwrite, byMaster bool) bool {
	current := e.find(topic)
	next := current.queue
	switch {
	case overwrite || !current.hasQueue || byMaster && next.isSupersededBy(declared):
		next = declared
	case next.fromPeer && e.commands.Get(registerKey(topic, e.group)) != command{}:
		next.origin = origin{} // RegisterTopic has set it, which lasts until the DataVersion changes.
	case next.fromPeer:
		next = declared.withPerm(next.Perm) // An operator may have wiped the queue on the peer.
	}
	if byMaster && declared.Perm&^next.Perm&messages.PermWrite != 0 && e.hasWritePermAdded(topic) {
		next = withWritePerm(next) // The queue is from a server that had missed the AddWritePerm.
	}
	if current.queue.isWiped() && next.Perm&messages.PermWrite != 0 {
		e.unwiped++
	}
	e.set(current, next)
	e.unmarkManual(topic)
	return next == declared
}

// hasWritePermAdded reports whether AddWritePerm is the latest command to have set a topic's permission.
func (e *editor) hasWritePermAdded(topic string) bool {
	return e.writePermAddedAt > e.commands.Get(registerKey(topic, e.group)).at
}

// isSupersededBy reports whether q was set by a registration that differs from the master's current
// one. The DataVersion cannot show that, because all parts of a split registration have the same.
func (q queue) isSupersededBy(declared queue) bool {
	return q.setBy != 0 && q.withPerm(q.declaredPerm()) != declared
}

// dropUndeclared removes the group's queues for the topics that a registration does not list.
func (t *Tables) dropUndeclared(r *messages.RegisterBroker) {
	declared := make(map[string]bool, len(r.Topics))
	for _, topic := range r.Topics {
		declared[topic.Name] = true
	}
	t.rewriteQueues(r.Group, func(topic string, q queue) (queue, bool) { return q, declared[topic] })
}
