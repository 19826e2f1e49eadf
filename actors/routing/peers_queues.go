package routing

import (
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// A group's queues come from its lowest member. If that member is second-hand, the group follows the
// member's peer, which means that its queues are exactly those that the peer has.

// updateFollowing makes each of the groups follow the peer of its lowest member, or no peer if that
// member is not second-hand. A group that starts to follow a peer gets all its queues from it.
func (t *Tables) updateFollowing(groups map[string]bool) {
	newFollowers := map[string]map[string]bool{} // It has a set of groups for each peer.
	for name := range groups {
		g := t.groups.Get(name)
		if g == nil || g.follows == g.lowest().Via {
			continue
		}
		g = g.clone()
		g.follows = g.lowest().Via
		if g.follows != "" {
			g.sweep = sweep{}
			if newFollowers[g.follows] == nil {
				newFollowers[g.follows] = map[string]bool{}
			}
			newFollowers[g.follows][name] = true
		}
		t.putGroup(g)
	}
	for name, groups := range newFollowers {
		t.copyGroups(t.peerNamed(name).view, groups, origin{fromPeer: true})
	}
}

// stopFollowing must be called after a group's queues were edited here. If the group follows a peer,
// reconcile then starts following it afresh, which replaces the edit with the peer's queues.
func (t *Tables) stopFollowing(name string) {
	if g := t.groups.Get(name); g != nil && g.follows != "" {
		g = g.clone()
		g.follows = ""
		t.putGroup(g)
	}
}

// countCommand records an operator's command for a group. It counts even one that has changed nothing
// here, because other servers compare the counts to find the peer that has missed the fewest.
func (s *step) countCommand(name string) {
	if s.Settings.Peers != "" && s.HasGroup(name) {
		g := s.editGroup(name)
		g.commandCount++
		s.putGroup(g)
	}
}

// followChanges copies the changes between two snapshots of a peer into the groups that follow it.
func (t *Tables) followChanges(name string, before, now *View) {
	changed := now.topicsEditedSince(before)
	if len(changed) == 0 {
		return
	}
	following := map[string]bool{}
	for broker := range t.brokersOn.Get(PeerChannel).Keys() {
		if g := t.groups.Get(t.member(broker).Group); g.follows == name {
			following[g.name] = true
		}
	}
	t.copyQueues(now, following, changed, origin{fromPeer: true})
}

// copyGroups replaces all queues and mappings of the groups with those that they have in another View.
func (t *Tables) copyGroups(from *View, groups map[string]bool, as origin) {
	names := slices.Collect(maps.Keys(groups))
	topics := slices.Collect(t.placements.topicsOn(names...))
	topics = slices.AppendSeq(topics, from.placements.topicsOn(names...))
	// A group can have a mapping of a topic without a queue of it, so every static topic is looked at.
	topics = slices.AppendSeq(topics, t.mappings.Keys())
	topics = slices.AppendSeq(topics, from.mappings.Keys())
	t.copyQueues(from, groups, topics, as)
}

// copyQueues gives the topics the same queues and mappings on the groups as they have in another View.
// All of those groups' queues get the origin as. It reorders topics, which may have repeats.
func (t *Tables) copyQueues(from *View, groups map[string]bool, topics []string, as origin) {
	if len(groups) == 0 {
		return
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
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
		delete(t.fingerprints, name)
		if queues := t.origins.Get(name).queues + growth[name]; queues == 0 {
			t.origins.Delete(t.epoch, name)
		} else {
			t.origins.Put(t.epoch, name, origins{usual: as, queues: queues})
		}
	}
	for _, topic := range topics {
		t.copyMappings(from, topic, func(group string) bool { return groups[group] })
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
