package routing

// inherit takes the brokers that a peer has but does not claim, in the same way as brokers from the
// disk. It also takes the queues of the groups about which the peer has newer data than this server.
func (s *step) inherit(p *peer) {
	inherited, awaiting := map[string]bool{}, s.groupsAwaiting(p.view)
	for _, theirs := range p.view.sortedGroups() {
		peerIsNewer := true
		if ours := s.groups.Get(theirs.name); ours != nil {
			live := s.brokers.Get(ours.lowest().key())
			peerIsNewer = live.unheard && p.isNewerThan(live.knownAt, s.Now) && !awaiting[ours.name]
		}
		s.inheritMembers(p, theirs)
		if peerIsNewer && s.HasGroup(theirs.name) {
			inherited[theirs.name] = true
		}
	}
	s.copyGroups(p.view, inherited)
}

// inheritMembers gives each broker only the time that it has left on the peer. Otherwise servers that
// restart in turn could keep a dead broker in the routes for ever.
func (s *step) inheritMembers(p *peer, theirs *group) {
	for _, m := range theirs.members {
		g, live := s.editGroup(theirs.name), p.view.brokers.Get(m.key())
		if !m.Provisional || !s.canAdd(g, m) || !live.Deadline.After(s.Now) {
			continue
		}
		if len(g.members) == 0 {
			g.copyAttributes(theirs)
		}
		added := s.addMember(g, &member{Broker: m.Broker, filterServers: m.filterServers}, nil)
		s.putGroup(g)
		s.grantUnheardLease(added, live.knownAt, live.Deadline)
	}
}
