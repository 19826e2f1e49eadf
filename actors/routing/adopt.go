package routing

import (
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A group whose lowest broker is second-hand follows that broker's peer: its queues
// are exactly the peer's.

// followLeaders has each of the groups follow the peer that it now should.
func (t *Tables) followLeaders(groups map[string]bool) {
	starting := map[string]map[string]bool{} // By peer.
	for name := range groups {
		g := t.groups.Get(name)
		if g == nil || g.follows == g.lowest().Via {
			continue
		}
		g = g.clone()
		if g.follows = g.lowest().Via; g.follows != "" {
			if g.sweep = (sweep{}); starting[g.follows] == nil {
				starting[g.follows] = map[string]bool{}
			}
			starting[g.follows][name] = true
		}
		t.putGroup(g)
	}
	for name, groups := range starting {
		t.adoptGroups(t.peerNamed(name).view, groups, origin{adopted: true})
	}
}

// stray follows a change here to a group's queues. If it follows a peer, that is undone.
func (t *Tables) stray(name string) {
	if g := t.groups.Get(name); g != nil && g.follows != "" {
		g = g.clone()
		g.follows = ""
		t.putGroup(g)
	}
}

// followChanges takes a peer's changes to the groups that follow it.
func (t *Tables) followChanges(name string, before, now *View) {
	changed := append(cow.Changed(before.topics, now.topics), cow.Changed(before.mappings, now.mappings)...)
	if len(changed) == 0 {
		return
	}
	following := map[string]bool{}
	for broker := range t.brokersOn.Get(PeerChannel).Keys() {
		if g := t.groups.Get(t.member(broker).Group); g.follows == name {
			following[g.name] = true
		}
	}
	t.adopt(now, following, changed, origin{adopted: true})
}

// adoptGroups replaces the groups' queues whole.
func (t *Tables) adoptGroups(from *View, groups map[string]bool, as origin) {
	names := slices.Collect(maps.Keys(groups))
	t.adopt(from, groups, slices.AppendSeq(slices.Collect(t.placements.topicsOn(names...)), from.placements.topicsOn(names...)), as)
}

// adopt makes what some topics have on the groups the same as in another View.
func (t *Tables) adopt(from *View, groups map[string]bool, topics []string, as origin) {
	if len(groups) == 0 {
		return
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	growth := make(map[string]int, len(groups))
	for pair, batch := range byLayouts(&t.View, from, topics) {
		p := slices.DeleteFunc(patchBetween(pair.from, pair.to), func(c queueChange) bool { return !groups[c.queue().Group] })
		for _, change := range p {
			if change.adds() {
				growth[change.queue().Group] += len(batch)
			} else if change.drops() {
				growth[change.queue().Group] -= len(batch)
			}
		}
		if len(p) > 0 {
			t.applyPatch(batch, pair.from, p)
		}
	}
	for name := range groups {
		delete(t.unchanged, name)
		if queues := t.origins.Get(name).queues + growth[name]; queues == 0 {
			t.origins.Delete(t.epoch, name)
		} else {
			t.origins.Put(t.epoch, name, origins{usual: as, queues: queues})
		}
	}
	if t.mappings.Len()+from.mappings.Len() > 0 {
		for _, topic := range topics {
			t.adoptMappings(topic, from.mappings.Get(topic).all(), groups)
		}
	}
}

func (t *Tables) adoptMappings(topic string, theirs []messages.Mapping, groups map[string]bool) {
	ours := t.mappings.Get(topic).all()
	if len(ours)+len(theirs) == 0 || t.topics.Get(topic) == nil {
		return
	}
	wanted := slices.Concat(
		slices.DeleteFunc(slices.Clone(ours), func(m messages.Mapping) bool { return groups[m.Group] }),
		slices.DeleteFunc(slices.Clone(theirs), func(m messages.Mapping) bool { return !groups[m.Group] }))
	t.replaceMappings(topic, wanted)
}
