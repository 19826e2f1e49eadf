package routing

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

func (s *step) register(r *messages.RegisterBroker) messages.Reply {
	key := BrokerKey{r.Cluster, r.Addr}
	before := s.groups.Get(r.Group)
	holder := before.holder(r.ID)
	if s.outranks(holder, r) {
		s.OutrankedBy = new(holder.Broker)
		s.remove(key, messages.ReasonStale)
		return s.registered(nil)
	}
	if holder == nil && len(r.Topics) == 1 {
		return messages.ErrFailed.With(fmt.Sprintf(
			"broker %s is not registered as id %d of %s, so it must send all its topics, not a one-topic update", r.Addr, r.ID, r.Group))
	}
	if refusal := s.checkRegistration(r, before); refusal != nil {
		s.renew(key) // A broker that has outgrown a limit keeps what it has.
		return refusal
	}
	if m := s.member(key); m != nil && m.Group != r.Group {
		s.remove(key, messages.ReasonMoved)
	}

	previous := s.member(key)
	g, m := s.seat(r, previous)
	if before.takesTopicsFrom(r) {
		isNews := holder == nil || previous == nil || previous.Version != r.Version
		s.declareTopics(r, m.tenure, isNews)
		s.storeMappings(r)
	}
	s.grantLease(m)

	if before != nil && r.ID < before.lowest().ID {
		s.announceLowest(g, m, "")
	}
	var master *member
	if r.ID != messages.MasterID {
		master = g.holder(messages.MasterID)
	}
	return s.registered(master)
}

// outranks reports whether the holder of an id, if any, makes a registration for
// it stale. A restored one does so only once it has shown that it is alive.
func (s *step) outranks(holder *member, r *messages.RegisterBroker) bool {
	return holder != nil && holder.Addr != r.Addr && holder.Version.StateVersion > r.Version.StateVersion && !s.brokers.Get(holder.key()).unheard
}

// seat puts the broker at its id in its group. previous is its current place.
func (s *step) seat(r *messages.RegisterBroker, previous *member) (*group, *member) {
	g := s.editGroup(r.Group)
	if g.cluster != r.Cluster {
		s.FormerCluster = g.cluster
	}
	g.cluster, g.zone, g.actingMaster = r.Cluster, r.Zone, r.ActingMaster == messages.ActingMasterOn

	isUpdate := len(r.Topics) == 1
	m := &member{
		Broker: messages.Broker{
			Cluster: r.Cluster, Group: r.Group, ID: r.ID, Addr: r.Addr, HAAddr: r.HAAddr, Version: r.Version,
			Timeout:     cmp.Or(r.Timeout, messages.DefaultBrokerTimeout),
			Provisional: isUpdate && previous != nil && previous.Provisional,
		},
		filterServers: slices.Clone(r.FilterServers),
	}
	if m = s.place(g, m, previous); r.ID == messages.MasterID && !isUpdate {
		s.scheduleSweep(g)
	}
	s.putGroup(g)
	return g, m
}

// place adds m to a group that is being edited, and removes whoever is in its way.
// It returns the member to hold the lease.
func (s *step) place(g *group, m, previous *member) *member {
	for _, other := range slices.Clone(g.members) {
		switch {
		case other == previous && other.ID == m.ID:
			g.drop(other)
			m.tenure = other.tenure
		case other == previous:
			g.vacate(other)
		case other.ID == m.ID || other.Addr == m.Addr:
			g.vacate(other)
			s.forget(other, messages.ReasonReplaced)
		}
	}
	if m.tenure == 0 {
		s.lastTenure++
		m.tenure = s.lastTenure
		s.Joined = append(s.Joined, m.Broker)
	}
	if previous != nil && m.equal(previous) {
		m = previous // The group in the tables may stay as it is, and the lease must lead to its member.
	}
	g.add(m)
	return m
}

// declareTopics takes the topics of a master, or of the slave that leads a
// group without one. Unless the registration is news, queues stay as they are,
// so that an operator's WipeWritePerm outlasts the periodic registrations.
func (s *step) declareTopics(r *messages.RegisterBroker, current tenure, isNews bool) {
	if s.Settings.DeleteTopicWithBrokerRegistration && len(r.Mappings) == 0 {
		s.dropUndeclared(r)
	}
	e := s.editor(r.Group)
	e.unchanged = s.fingerprintsFor(r.Group, max(len(r.Topics), e.origins.queues))
	queueOf := func(topic *messages.TopicConfig) queue { return declaredQueue(r, topic, current) }
	e.unchanged.renew(r.Topics, queueOf, func(topic *messages.TopicConfig) bool {
		return e.declare(topic.Name, queueOf(topic), isNews, r.ID == messages.MasterID)
	})
	e.finish()
	s.Unwiped = e.unwiped
}

func declaredQueue(r *messages.RegisterBroker, topic *messages.TopicConfig, current tenure) queue {
	q := queue{
		Queue:  messages.Queue{Group: r.Group, ReadQueues: topic.ReadQueues, WriteQueues: topic.WriteQueues, Perm: topic.Perm, SysFlag: topic.SysFlag},
		origin: origin{setBy: current},
	}
	if r.ID != messages.MasterID && r.ActingMaster == messages.ActingMasterOn {
		return q.withPerm(q.Perm &^ messages.PermWrite)
	}
	return q
}

// declare reports whether the topic now has exactly the declared queue.
func (e *editor) declare(topic string, declared queue, isNews, byMaster bool) bool {
	current := e.find(topic)
	next := current.queue
	switch {
	case isNews || !current.hasQueue || byMaster && next.outdatedBy(declared):
		next = declared
	case next.adopted:
		next = declared.withPerm(next.Perm) // It may have been wiped on the peer.
	case byMaster:
		next.restored = false
	}
	if current.queue.isWiped() && next.Perm&messages.PermWrite != 0 {
		e.unwiped++
	}
	e.set(current, next)
	return next == declared
}

// outdatedBy reports whether q came from a registration other than the
// master's declared one. The DataVersion cannot tell, because the parts of a
// split registration share one.
func (q queue) outdatedBy(declared queue) bool {
	q.restored = false
	return q.setBy != 0 && q.withPerm(q.declaredPerm()) != declared
}

func (t *Tables) dropUndeclared(r *messages.RegisterBroker) {
	declared := make(map[string]bool, len(r.Topics))
	for _, topic := range r.Topics {
		declared[topic.Name] = true
	}
	t.rewriteQueues(r.Group, func(topic string, q queue) (queue, bool) { return q, declared[topic] })
}

func (s *step) registered(master *member) *messages.Registered {
	reply := &messages.Registered{}
	if master != nil {
		reply.MasterAddr, reply.MasterHAAddr = master.Addr, master.HAAddr
	}
	if s.Settings.ReturnOrderTopicConfigToBroker {
		reply.OrderConfs = maps.Clone(s.OrderConfs)
	}
	return reply
}
