package routing

import (
	"cmp"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// claim is a peer's statement that it hears a broker first-hand. The member belongs to the peer's
// snapshot.
type claim struct {
	*member
	peer string
}

// markDirty makes the current step reconcile a group before it ends.
func (t *Tables) markDirty(group string) {
	if t.dirtyGroups == nil {
		t.dirtyGroups = map[string]bool{}
	}
	t.dirtyGroups[group] = true
}

// markBrokerDirty marks every group in which this server or a peer has the broker.
func (t *Tables) markBrokerDirty(broker BrokerKey) {
	if m := t.member(broker); m != nil {
		t.markDirty(m.Group)
	}
	for _, p := range t.peers {
		if m := p.view.member(broker); m != nil {
			t.markDirty(m.Group)
		}
	}
}

// reconcile updates the dirty groups from the peers' snapshots: first their members, and then the
// queues of those whose lowest member is second-hand. It repeats until no group is dirty, because a
// broker that moves changes another group too.
func (s *step) reconcile() {
	if len(s.dirtyGroups) == 0 {
		return
	}
	seen := map[string]bool{}
	s.outdated, s.emptied = map[string]bool{}, map[string]bool{}
	for len(s.dirtyGroups) > 0 {
		names := slices.Sorted(maps.Keys(s.dirtyGroups))
		s.dirtyGroups = nil
		for _, name := range names {
			seen[name] = true
			s.reconcileMembers(name)
		}
	}
	s.removeQueuesOfEmptied()
	s.updateFollowing(seen)
	s.dirtyGroups = nil
}

// reconcileMembers adds the claims that win a place in a group. It removes the second-hand members
// that have no such claim, and the unheard ones that a peer knows to be gone.
func (s *step) reconcileMembers(name string) {
	winners := s.winningClaims(name)
	for _, c := range winners {
		s.applyClaim(c)
	}
	// Slaves go first, so that a group that goes as a whole is not made read-only on the way.
	for _, m := range slices.Backward(s.groups.Get(name).all()) {
		live := s.brokers.Get(m.key())
		isWinner := func(c claim) bool { return c.key() == m.key() }
		knowsItGone := func(p peer) bool { return p.isNewerThan(live.knownAt, s.Now) && p.view.member(m.key()) == nil }
		isUnclaimed := m.isSecondHand() && !slices.ContainsFunc(winners, isWinner)
		isKnownGone := live.unheard && slices.ContainsFunc(s.peers, knowsItGone)
		if isUnclaimed || isKnownGone {
			s.remove(m.key(), cmp.Or(live.lost.reason, messages.ReasonWithdrawn))
		}
	}
}

// bestClaim returns the claim on a broker with the newest DataVersion. Among equals it prefers the
// peer that is already in use. The claim's member is nil if no peer claims the broker.
func (s *step) bestClaim(broker BrokerKey) (best claim) {
	current := s.member(broker)
	for _, p := range s.peers {
		if !p.view.hears(broker) {
			continue
		}
		c := claim{p.view.member(broker), p.name}
		if best.member == nil {
			best = c
			continue
		}
		order := compareVersions(c.Version, best.Version)
		isInUse := current != nil && current.Via == p.name
		if order > 0 || order == 0 && isInUse {
			best = c
		}
	}
	return best
}

func compareVersions(a, b messages.DataVersion) int {
	return cmp.Or(
		cmp.Compare(a.StateVersion, b.StateVersion),
		cmp.Compare(a.Timestamp, b.Timestamp),
		cmp.Compare(a.Counter, b.Counter),
	)
}

// winningClaims returns the claims that get a place in a group. If two brokers want the same id or
// address, the greater state version wins, as it does between registrations. If those are equal, a
// first-hand broker wins.
func (s *step) winningClaims(name string) (winners []claim) {
	var claims []claim
	for _, p := range s.peers {
		for _, m := range p.view.groups.Get(name).all() {
			if s.hears(m.key()) {
				continue
			}
			if best := s.bestClaim(m.key()); best.member == m {
				claims = append(claims, best)
			}
		}
	}
	slices.SortFunc(claims, func(a, b claim) int {
		return cmp.Or(compareVersions(b.Version, a.Version), cmp.Compare(a.Addr, b.Addr))
	})
	for _, c := range claims {
		conflicts := func(m *member) bool { return m.ID == c.ID || m.Addr == c.Addr }
		losesToFirstHand := slices.ContainsFunc(s.groups.Get(name).all(), func(m *member) bool {
			return m.isFirstHand() && conflicts(m) && m.Version.StateVersion >= c.Version.StateVersion
		})
		losesToClaim := slices.ContainsFunc(winners, func(w claim) bool { return conflicts(w.member) })
		if !losesToFirstHand && !losesToClaim {
			winners = append(winners, c)
		}
	}
	return winners
}

// applyClaim adds or updates the claimed broker as a second-hand member.
func (s *step) applyClaim(c claim) {
	if old := s.member(c.key()); old != nil && old.Group != c.Group {
		s.remove(c.key(), messages.ReasonMoved)
	}
	m := &member{Broker: c.Broker, filterServers: c.filterServers}
	m.Via = c.peer
	var lost lostContact
	if live := s.brokers.Get(c.key()); live != nil {
		lost = live.lost
	}
	g := s.editGroup(c.Group)
	previous := s.member(c.key())
	order := 1
	if previous != nil && previous.ID == c.ID {
		order = compareVersions(c.Version, previous.Version)
	}
	// The member's version says which registration the queues come from, so it goes back only if the
	// queues go back with it.
	if order < 0 && g.follows != c.peer {
		m.Version = previous.Version
	}
	m = s.addMember(g, m, previous)
	if g.lowest() == m {
		s.outdated[g.name] = s.outdated[g.name] || order > 0
		if g.find((*member).isFirstHand) == nil {
			g.copyAttributes(s.peerNamed(c.peer).view.groups.Get(c.Group))
		}
	}
	s.putGroup(g)
	s.grantSecondHandLease(m, lost)
}

// peerNamed returns a peer for reading. The peer must exist.
func (t *Tables) peerNamed(name string) *peer {
	return &t.peers[slices.IndexFunc(t.peers, func(p peer) bool { return p.name == name })]
}
