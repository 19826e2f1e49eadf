package routing

import (
	"iter"
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A group's queues come from its lowest member. If that member is second-hand, the group follows the
// member's peer, which means that its queues are exactly those that the peer has. But a server keeps
// its own copy for as long as that may be newer than the peer's.

// updateFollowing makes each of the groups follow the peer of its lowest member, or no peer. A group
// that starts to follow a peer gets all its queues from it.
func (s *step) updateFollowing(groups map[string]bool) {
	newFollowers := map[string]map[string]bool{} // It has a set of groups for each peer.
	awaiting := map[string]map[string]bool{}     // It caches groupsAwaiting for each peer.
	for name := range groups {
		g := s.groups.Get(name)
		if g == nil || g.follows == g.lowest().Via {
			continue
		}
		g = g.clone()
		g.follows = g.lowest().Via
		if g.follows != "" && !s.outdated[name] && s.mayBeAhead(g, awaiting) {
			g.follows = ""
		}
		if g.follows != "" {
			if newFollowers[g.follows] == nil {
				newFollowers[g.follows] = map[string]bool{}
			}
			newFollowers[g.follows][name] = true
		}
		s.putGroup(g)
	}
	for name, groups := range newFollowers {
		s.copyGroups(s.peerNamed(name).view, groups)
	}
}

// mayBeAhead reports whether this server may know more of a group's queues than the peer that claims
// its lowest member: a later registration, a later part of a split one, or a command.
func (s *step) mayBeAhead(g *group, awaiting map[string]map[string]bool) bool {
	m := g.lowest()
	p, lost := s.peerNamed(m.Via), s.brokers.Get(m.key()).lost
	hasLaterVersion := compareVersions(m.Version, p.view.member(m.key()).Version) > 0
	if hasLaterVersion || lost.reason != "" && !p.AsOf.After(lost.at) {
		return true
	}
	if awaiting[p.name] == nil {
		awaiting[p.name] = s.groupsAwaiting(p.view)
	}
	return awaiting[p.name][g.name]
}

// removeQueuesOfEmptied removes the queues of the groups that have gone in this step. Doing that for
// all at once visits each topic once, where a lost rack would otherwise visit it for each group.
func (s *step) removeQueuesOfEmptied() {
	emptied := s.emptied
	s.emptied = nil
	names := slices.Collect(maps.Keys(emptied))
	s.copyQueues(&View{}, emptied, slices.Collect(s.placements.topicsOn(names...)))
	for _, name := range names {
		s.dropOrphanMappings(name)
	}
}

// stopFollowing must be called after a group's queues were edited here. If the group follows a peer,
// reconcile then starts following it afresh. That replaces the edit with the peer's queues, but not
// before the peer has had any command that caused the edit.
func (t *Tables) stopFollowing(name string) {
	if g := t.groups.Get(name); g != nil && g.follows != "" {
		g = g.clone()
		g.follows = ""
		t.putGroup(g)
	}
}

// followChanges reconciles the tables with a peer's new snapshot, and copies what has changed in it
// into the groups that follow that peer.
func (s *step) followChanges(name string, before, now *View) {
	secondHand := func() iter.Seq[BrokerKey] { return s.brokersOn.Get(PeerChannel).Keys() }
	for broker := range secondHand() {
		// The peer may have caught up with a group of which this server has kept its own copy.
		if g := s.groups.Get(s.member(broker).Group); g.lowest().Via != g.follows {
			s.markDirty(g.name)
		}
	}
	s.reconcile()
	following, differing := map[string]bool{}, map[string]bool{}
	for broker := range secondHand() {
		if g := s.groups.Get(s.member(broker).Group); g.follows == name {
			following[g.name] = true
			if !s.hasSameQueues(now, g.name) {
				differing[g.name] = true
			}
		}
	}
	topics := cow.Changed(before.mappings, now.mappings)
	if len(differing) > 0 {
		topics = now.topicsEditedSince(before)
		s.copyQueues(now, differing, cow.Changed(before.topics, now.topics))
	}
	for _, topic := range topics {
		s.copyMappings(now, topic, func(group string) bool { return following[group] })
	}
	for _, group := range cow.Changed(before.manual, now.manual) {
		if following[group] {
			s.copyManual(now, group)
		}
	}
}

// copyGroups replaces all queues and mappings of the groups with those that they have in another View.
func (t *Tables) copyGroups(from *View, groups map[string]bool) {
	differing := map[string]bool{}
	for name := range groups {
		if !t.hasSameQueues(from, name) {
			differing[name] = true
			continue
		}
		t.copyManual(from, name)
		// Equal queues keep their origins, unless those are from a broker that has since been replaced.
		if o := t.origins.Get(name); o.usual.setBy != t.groups.Get(name).lowest().term {
			t.setFromPeer(name, o.queues)
		}
	}
	names := slices.Collect(maps.Keys(differing))
	topics := slices.AppendSeq(slices.Collect(t.placements.topicsOn(names...)), from.placements.topicsOn(names...))
	t.copyQueues(from, differing, withoutRepeats(topics))
	// A group can have a mapping of a topic without a queue of it, so every static topic is looked at.
	for _, topic := range slices.AppendSeq(slices.Collect(t.mappings.Keys()), from.mappings.Keys()) {
		t.copyMappings(from, topic, func(group string) bool { return groups[group] })
	}
}

// copyQueues gives the topics the same queues on the groups as they have in another View. topics must
// have no repeats.
func (t *Tables) copyQueues(from *View, groups map[string]bool, topics []string) {
	growth := make(map[string]int, len(groups))
	for pair, batch := range byLayouts(&t.View, from, topics) {
		var p patch
		for change := range changesBetween(pair.from, pair.to) {
			if !groups[change.group()] {
				continue
			}
			p = append(p, change)
			if change.adds() {
				growth[change.group()] += len(batch)
			} else if change.drops() {
				growth[change.group()] -= len(batch)
			}
		}
		if len(p) > 0 {
			t.applyPatch(batch, pair.from, p)
		}
	}
	for name := range groups {
		t.setFromPeer(name, t.origins.Get(name).queues+growth[name])
		t.copyManual(from, name)
	}
}

// setFromPeer records that all of a group's queues, of which there are so many, are from a peer.
func (t *Tables) setFromPeer(group string, queues int) {
	delete(t.fingerprints, group)
	if queues == 0 {
		t.origins.Delete(t.epoch, group)
	} else {
		t.origins.Put(t.epoch, group, origins{usual: origin{fromPeer: true}, queues: queues})
	}
}

// followMappings gives a topic the mappings that the followed groups have on their peers. A topic
// without a route does not keep those, so they must be copied when it gets one.
func (t *Tables) followMappings(topic string) {
	for _, p := range t.peers {
		t.copyMappings(p.view, topic, func(group string) bool {
			g := t.groups.Get(group)
			return g != nil && g.follows == p.name
		})
	}
}

// copyMappings replaces a topic's mappings on the chosen groups with those in another View, and keeps
// those on other groups.
func (t *Tables) copyMappings(from *View, topic string, isChosen func(group string) bool) {
	if t.mappings.Len()+from.mappings.Len() == 0 { // Most fleets have no static topics.
		return
	}
	ours, theirs := t.mappings.Get(topic).all(), from.mappings.Get(topic).all()
	if len(ours)+len(theirs) == 0 || t.topics.Get(topic) == nil {
		return
	}
	wanted := slices.Concat(
		slices.DeleteFunc(slices.Clone(ours), func(m messages.Mapping) bool { return isChosen(m.Group) }),
		slices.DeleteFunc(slices.Clone(theirs), func(m messages.Mapping) bool { return !isChosen(m.Group) }))
	t.replaceMappings(topic, wanted)
}
