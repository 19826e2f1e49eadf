package routing

import (
	"cmp"
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// placements is the index from a group to its topics. A placement is the topics
// that live on exactly the same groups, so 300 groups of 10,000 topics need one
// list of those topics, and not 300.
type placements struct {
	ids    cow.Map[digest, placementID] // By the digest of the groups.
	topics cow.Map[placementID, cow.Set[string]]
	of     cow.Map[string, cow.Set[placementID]] // By group.
	lastID placementID
}

// placementID is never zero. It stays when all of a placement's topics gain or
// lose a group, so the other groups need not hear of that.
type placementID uint64

// topicsOn yields, once each, the topics that live on any of the groups. The
// loop must not call move.
func (p *placements) topicsOn(groups ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		ids := map[placementID]bool{}
		for _, group := range groups {
			for id := range p.of.Get(group).Keys() {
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

// move records that topics, which were on the groups of one layout, are now on
// the different groups of another.
func (p *placements) move(epoch cow.Epoch, topics []string, from, to *layout) {
	fromGroups, toGroups := from.content().ofGroups, to.content().ofGroups
	source, target := p.ids.Get(fromGroups), p.ids.Get(toGroups)
	staying := p.topics.Get(source)
	switch {
	case from == nil:
	case staying.Len() > len(topics):
		for _, topic := range topics {
			staying.Delete(epoch, topic)
		}
		p.topics.Put(epoch, source, staying)
	case to != nil && target == 0:
		p.relink(epoch, source, from, to)
		return
	default:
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

// relink takes a placement from the groups of one layout to those of another.
func (p *placements) relink(epoch cow.Epoch, id placementID, from, to *layout) {
	if from != nil {
		p.ids.Delete(epoch, from.ofGroups)
	}
	if to != nil {
		p.ids.Put(epoch, to.ofGroups, id)
	}
	for was, is := from.content().queues, to.content().queues; len(was)+len(is) > 0; {
		switch order := compareFirst(was, is); {
		case order < 0:
			cow.Exclude(epoch, &p.of, was[0].Value().Group, id)
			was = was[1:]
		case order > 0:
			cow.Include(epoch, &p.of, is[0].Value().Group, id)
			is = is[1:]
		default:
			was, is = was[1:], is[1:]
		}
	}
}

// compareFirst orders two lists by their first group. An empty one comes last.
func compareFirst(a, b []queueHandle) int {
	switch {
	case len(a) == 0 || len(b) == 0:
		return len(b) - len(a)
	case a[0] == b[0]:
		return 0
	}
	return cmp.Compare(a[0].Value().Group, b[0].Value().Group)
}
