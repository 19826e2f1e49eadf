package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

const defaultScope = "__global__"

// mappingSet is a static topic's mappings, sorted by group. It is immutable, and nil is empty.
type mappingSet struct {
	list []messages.Mapping
}

func (s *mappingSet) all() []messages.Mapping {
	if s == nil {
		return nil
	}
	return s.list
}

func (s *mappingSet) search(group string) (int, bool) {
	return slices.BinarySearchFunc(s.all(), group, func(m messages.Mapping, group string) int {
		return cmp.Compare(m.Group, group)
	})
}

// declareMappings stores a registration's mappings. In a split registration a mapping can arrive
// before its topic. It is then listed in earlyMappings, so that it goes if the topic never arrives.
func (t *Tables) declareMappings(r *messages.RegisterBroker) {
	for _, m := range r.Mappings {
		m.Group, m.Scope = cmp.Or(m.Group, r.Group), cmp.Or(m.Scope, defaultScope)
		t.putMapping(m)
		if t.topics.Get(m.Topic) == nil {
			cow.Include(t.epoch, &t.earlyMappings, r.Group, m.Topic)
		}
	}
}

// putMapping adds or replaces one group's mapping of a topic. It copies and sorts the queues.
func (t *Tables) putMapping(m messages.Mapping) {
	m.Queues = slices.Clone(m.Queues)
	slices.SortStableFunc(m.Queues, func(a, b messages.QueueID) int { return cmp.Compare(a.Logical, b.Logical) })
	m.Queues = slices.CompactFunc(m.Queues, func(a, b messages.QueueID) bool { return a.Logical == b.Logical })

	set := t.mappings.Get(m.Topic)
	i, found := set.search(m.Group)
	before, after := set.all()[:i], set.all()[i:]
	switch {
	case !found:
		t.mappingCount++
	case sameMapping(after[0], m):
		return
	default:
		after = after[1:]
	}
	t.mappings.Put(t.epoch, m.Topic, &mappingSet{slices.Concat(before, []messages.Mapping{m}, after)})
	t.changed = true
}

// replaceMappings sets all of a topic's mappings. It keeps the list, and does not copy or sort the
// mappings' queues, so each mapping must have been through putMapping.
func (t *Tables) replaceMappings(topic string, list []messages.Mapping) {
	slices.SortFunc(list, func(a, b messages.Mapping) int { return cmp.Compare(a.Group, b.Group) })
	if slices.EqualFunc(list, t.mappings.Get(topic).all(), sameMapping) {
		return
	}
	t.dropMappings(topic)
	t.changed = true
	if len(list) > 0 {
		t.mappings.Put(t.epoch, topic, &mappingSet{list})
		t.mappingCount += len(list)
	}
}

func (t *Tables) dropMappings(topic string) {
	t.mappingCount -= len(t.mappings.Get(topic).all())
	t.mappings.Delete(t.epoch, topic)
}

// dropOrphanMappings deals with the early mappings of a group that has been removed.
func (t *Tables) dropOrphanMappings(group string) {
	topics := t.earlyMappings.Get(group)
	t.earlyMappings.Delete(t.epoch, group)
	for topic := range topics.Keys() {
		t.keepOrDropMappings(topic)
	}
}

// keepOrDropMappings drops the mappings of a topic that does not exist, unless one of their groups
// is still registered and so may yet declare the topic.
func (t *Tables) keepOrDropMappings(topic string) {
	if t.topics.Get(topic) != nil {
		return
	}
	for _, m := range t.mappings.Get(topic).all() {
		if t.groups.Get(m.Group) != nil {
			cow.Include(t.epoch, &t.earlyMappings, m.Group, topic)
			return
		}
	}
	t.dropMappings(topic)
}

// sameMapping compares two mappings of the same topic.
func sameMapping(a, b messages.Mapping) bool {
	return a.Group == b.Group && a.Scope == b.Scope && a.Epoch == b.Epoch && a.TotalQueues == b.TotalQueues &&
		a.Dirty == b.Dirty && slices.Equal(a.Queues, b.Queues)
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
