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
	if holder == nil && isTopicUpdate(r) {
		return messages.ErrFailed.With(fmt.Sprintf(
			"broker %s is not registered as id %d of %s, so it must send all its topics, not a one-topic update",
			r.Addr, r.ID, r.Group))
	}
	if refusal := s.checkRegistration(r, before); refusal != nil {
		s.renew(key) // A broker that has outgrown a limit is still alive, and keeps what it has.
		s.noteRefusal(key)
		return refusal
	}
	if m := s.member(key); m != nil && m.Group != r.Group {
		s.remove(key, messages.ReasonMoved)
	}

	previous := s.member(key)
	queuesAsOf := s.queuesAsOf(before)
	g, m := s.join(r, previous)
	if before.takesTopicsFrom(r) {
		overwrite := holder == nil || previous == nil || previous.Version != r.Version
		s.declareTopics(r, m.term, overwrite)
		s.declareMappings(r)
	}
	if r.ID == messages.MasterID {
		s.noteDeclared(r, queuesAsOf)
	}
	s.noteCopied(r)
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

// isTopicUpdate reports whether a registration only updates one topic. A broker always has several
// topics of its own, so its full registration never has just one.
func isTopicUpdate(r *messages.RegisterBroker) bool { return len(r.Topics) == 1 }

// outranks reports whether a registration is stale, because another broker holds its id with a
// greater state version. holder may be nil. An unheard holder does not count, since it may be dead.
func (s *step) outranks(holder *member, r *messages.RegisterBroker) bool {
	if holder == nil || holder.Addr == r.Addr {
		return false
	}
	return holder.Version.StateVersion > r.Version.StateVersion && !s.brokers.Get(holder.key()).unheard
}

// join puts the registering broker into its group, and returns both as they are stored. previous is
// the broker's current entry in that group, or nil.
func (s *step) join(r *messages.RegisterBroker, previous *member) (*group, *member) {
	g := s.editGroup(r.Group)
	if g.cluster != r.Cluster {
		s.FormerCluster = g.cluster
	}
	g.cluster, g.zone, g.actingMaster = r.Cluster, r.Zone, r.ActingMaster == messages.ActingMasterOn

	m := &member{
		Broker: messages.Broker{
			Cluster: r.Cluster, Group: r.Group, ID: r.ID, Addr: r.Addr, HAAddr: r.HAAddr, Version: r.Version,
			Timeout:     cmp.Or(r.Timeout, messages.DefaultBrokerTimeout),
			Provisional: isTopicUpdate(r) && previous != nil && previous.Provisional,
		},
		filterServers: slices.Clone(r.FilterServers),
	}
	m = s.addMember(g, m, previous)
	s.putGroup(g)
	return g, m
}

// addMember adds m to a group that is being edited, and removes any broker that has its id or its
// address. previous is the same broker's current entry, or nil. The caller must store the group, and
// grant a lease to the member that is returned.
func (s *step) addMember(g *group, m, previous *member) *member {
	for _, other := range slices.Clone(g.members) {
		switch {
		case other == previous && other.ID == m.ID:
			g.drop(other)
			m.term, m.termBeganAt = other.term, other.termBeganAt
		case other == previous:
			g.drop(other)
		case other.ID == m.ID || other.Addr == m.Addr:
			g.drop(other)
			s.recordDeparture(other, messages.ReasonReplaced)
		}
	}
	if m.term != 0 && !previous.Provisional {
		m.aliveSince = previous.aliveSince
	} else {
		m.aliveSince = s.nextMoment()
	}
	if m.term == 0 {
		s.lastTerm++
		m.term, m.termBeganAt = s.lastTerm, m.aliveSince
		s.Joined = append(s.Joined, m.Broker)
	}
	if previous != nil && m.equal(previous) {
		// If nothing else changes, putGroup keeps the stored group. The lease must point to its member.
		m = previous
	}
	g.add(m)
	return m
}

// registered builds the reply to a registration. master is nil unless a slave is to be told of one.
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
