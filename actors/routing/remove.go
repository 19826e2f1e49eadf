package routing

import "github.com/actor-namesrv/namesrv/messages"

func (s *step) unregister(r *messages.UnregisterBroker) {
	key := BrokerKey{r.Cluster, r.Addr}
	// Like Java's server, find the address in the named group whatever its cluster.
	if m := s.groups.Get(r.Group).at(r.Addr); m != nil {
		key = m.key()
	}
	s.stopHearing(key, messages.ReasonUnregistered)
}

// remove takes a broker out of the tables, if it is in them.
func (s *step) remove(broker BrokerKey, reason messages.Reason) {
	m := s.member(broker)
	if m == nil {
		return
	}
	s.recordDeparture(m, reason)
	g := s.groups.Get(m.Group).clone()
	wasLowest := g.lowest() == m
	g.drop(m)
	if len(g.members) == 0 {
		s.removeGroup(g.name)
		return
	}
	s.putGroup(g)
	if !g.actingMaster {
		return
	}
	if g.lowest().ID > messages.MasterID { // A slave now acts as the master, and takes no messages.
		s.rewriteQueues(g.name, func(_ string, q queue) (queue, bool) { return withoutWritePerm(q), true })
	}
	// If a peer reported the change, the servers that heard the broker first-hand notify its group.
	isReportedByPeer := reason == messages.ReasonWithdrawn || m.isSecondHand() && reason == messages.ReasonMoved
	if wasLowest && !isReportedByPeer {
		s.announceLowest(g, nil, m.Addr)
	}
}

// recordDeparture ends m's lease and adds m to the outcome. The caller must take it out of its group.
func (s *step) recordDeparture(m *member, reason messages.Reason) {
	s.endLease(m.key())
	s.copied.Delete(s.epoch, m.key())
	if len(s.peers) > 0 {
		s.markBrokerDirty(m.key()) // A peer's claim on the broker may now apply, in any group.
	}
	s.Departed = append(s.Departed, messages.Departure{Broker: m.Broker, Reason: reason})
}

func (s *step) removeGroup(name string) {
	s.groups.Delete(s.epoch, name)
	delete(s.fingerprints, name)
	delete(s.declarations, name)
	s.groupChanged(name)
	if s.emptied != nil {
		s.emptied[name] = true
		return
	}
	s.rewriteQueues(name, func(_ string, q queue) (queue, bool) { return q, false })
	s.dropOrphanMappings(name)
}

// announceLowest notifies a group's brokers that its lowest id has changed. Pass the member that has
// joined, or nil and the address of the one that has left.
func (s *step) announceLowest(g *group, joined *member, offlineAddr string) {
	if !s.Settings.NotifyMinBrokerIDChanged {
		return
	}
	for _, m := range g.members {
		// A broker that has joined is told only if it is alone. A second-hand one is told by its peer.
		if m == joined && len(g.members) > 1 || m.isSecondHand() {
			continue
		}
		notice := &messages.LowestIDChanged{
			To: m.Addr, LowestID: g.lowest().ID, LowestAddr: g.lowest().Addr, OfflineAddr: offlineAddr,
		}
		if joined != nil {
			notice.HAAddr = joined.HAAddr
		}
		s.Notices = append(s.Notices, Notice{s.brokers.Get(m.key()).Channel, notice})
	}
}
