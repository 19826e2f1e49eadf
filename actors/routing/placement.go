package routing

import (
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// placements is the index from a group to its topics. A placement is the set of topics that are on
// exactly the same groups, so 300 groups with the same 10,000 topics need one list and not 300.
type placements struct {
	ids    cow.Map[digest, placementID] // The key is the digest of the groups.
	topics cow.Map[placementID, cow.Set[string]]
	of     cow.Map[string, placementSet] // The key is a group.
	lastID placementID
}

// placementID is never zero. A placement keeps its id when all of its topics gain or lose a group,
// so the index entries of its other groups need no update.
type placementID uint64

// topicsOn yields, once each, the topics that live on any of the groups. The
// loop must not call move.
func (p *placements) topicsOn(groups ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		ids := map[placementID]bool{}
		for _, group := range groups {
			ofGroup := p.of.Get(group)
			for id := range ofGroup.all() {
				ids[id] = true
			}
		}
		for id := range ids {
			for topic := range p.topics.Get(id).Keys() {
				if !yield(topic) {
					return
				}
			}
		}
	}
}

// move records that topics, which were on the groups of one layout, are now on the groups of
// another. The two must differ in their groups. A nil layout stands for a topic that does not exist.
func (p *placements) move(epoch cow.Epoch, topics []string, from, to *layout) {
	fromGroups, toGroups := from.content().ofGroups, to.content().ofGroups
	source, target := p.ids.Get(fromGroups), p.ids.Get(toGroups)
	staying := p.topics.Get(source)
	switch {
	case from == nil: // The topics are new.
	case staying.Len() > len(topics): // Other topics stay behind.
		for _, topic := range topics {
			staying.Delete(epoch, topic)
		}
		p.topics.Put(epoch, source, staying)
	case to != nil && target == 0: // The whole placement moves to groups that have none yet.
		p.relink(epoch, source, from, to)
		return
	default: // The placement becomes empty.
		p.relink(epoch, source, from, nil)
		p.topics.Delete(epoch, source)
	}
	if to == nil {
		return
	}
	if target == 0 {
		p.lastID++
		target = p.lastID
		p.relink(epoch, target, nil, to)
	}
	cow.Include(epoch, &p.topics, target, topics...)
}

// relink moves a placement from the groups of one layout to those of another. Either may be nil.
func (p *placements) relink(epoch cow.Epoch, id placementID, from, to *layout) {
	if from != nil {
		p.ids.Delete(epoch, from.ofGroups)
	}
	if to != nil {
		p.ids.Put(epoch, to.ofGroups, id)
	}
	for change := range changesBetween(from, to) {
		if !change.adds() && !change.drops() {
			continue
		}
		ofGroup := p.of.Get(change.group())
		if change.adds() {
			ofGroup.add(epoch, id)
		} else {
			ofGroup.remove(epoch, id)
		}
		if ofGroup.isEmpty() {
			p.of.Delete(epoch, change.group())
		} else {
			p.of.Put(epoch, change.group(), ofGroup)
		}
	}
}
