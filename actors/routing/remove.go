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
	g.endTerm(m)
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

// endTerm removes m from a group that is being edited. A master that leaves may not have declared
// all its topics yet, so a pending sweep starts over with the next master.
func (g *group) endTerm(m *member) {
	g.drop(m)
	if m.ID == messages.MasterID {
		g.sweep = sweep{pending: g.sweep.pending}
	}
}

// recordDeparture ends m's lease and adds m to the outcome. The caller must take it out of its group.
func (s *step) recordDeparture(m *member, reason messages.Reason) {
	s.endLease(m.key())
	if len(s.peers) > 0 {
		s.markBrokerDirty(m.key()) // A peer's claim on the broker may now apply, in any group.
	}
	s.Departed = append(s.Departed, messages.Departure{Broker: m.Broker, Reason: reason})
}

func (t *Tables) removeGroup(name string) {
	t.groups.Delete(t.epoch, name)
	delete(t.fingerprints, name)
	t.groupChanged(name)
	t.rewriteQueues(name, func(_ string, q queue) (queue, bool) { return q, false })
	t.dropOrphanMappings(name)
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
