package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

const defaultScope = "__global__"

// mappingSet is a static topic's mappings, by group name. It is immutable.
type mappingSet struct {
	list []messages.Mapping
}

func (s *mappingSet) all() []messages.Mapping {
	if s == nil {
		return nil
	}
	return s.list
}

func (t *Tables) storeMappings(r *messages.RegisterBroker) {
	for _, m := range r.Mappings {
		m.Group, m.Scope = cmp.Or(m.Group, r.Group), cmp.Or(m.Scope, defaultScope)
		m.Queues = slices.Clone(m.Queues)
		slices.SortStableFunc(m.Queues, func(a, b messages.QueueID) int { return cmp.Compare(a.Logical, b.Logical) })
		m.Queues = slices.CompactFunc(m.Queues, func(a, b messages.QueueID) bool { return a.Logical == b.Logical })

		list := t.mappings.get(m.Topic).all()
		i, found := slices.BinarySearchFunc(list, m.Group, func(m messages.Mapping, group string) int {
			return cmp.Compare(m.Group, group)
		})
		after := list[i:]
		if found {
			if sameMapping(list[i], m) {
				continue
			}
			after = after[1:]
		}
		t.mappings.set(m.Topic, &mappingSet{slices.Concat(list[:i], []messages.Mapping{m}, after)})
		t.changed = true
	}
}

// dropOrphanMappings bounds the life of mappings that arrived ahead of their
// topic, as in a split registration, when the topic never came.
func (t *Tables) dropOrphanMappings() {
	hasGroup := func(m messages.Mapping) bool { return t.groups.get(m.Group) != nil }
	for topic, set := range t.mappings.all() {
		if t.topics.get(topic) == nil && !slices.ContainsFunc(set.list, hasGroup) {
			t.mappings.delete(topic)
		}
	}
}

func sameMapping(a, b messages.Mapping) bool {
	return a.Scope == b.Scope && a.Epoch == b.Epoch && a.TotalQueues == b.TotalQueues && a.Dirty == b.Dirty &&
		slices.Equal(a.Queues, b.Queues)
}

// describe fills out, reusing its memory.
func (s *mappingSet) describe(out []messages.Mapping) []messages.Mapping {
	out = resize(out, len(s.all()))
	for i, m := range s.all() {
		m.Queues = append(out[i].Queues[:0], m.Queues...)
		out[i] = m
	}
	return out
}
