package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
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

func (s *mappingSet) search(group string) (int, bool) {
	return slices.BinarySearchFunc(s.all(), group, func(m messages.Mapping, group string) int { return cmp.Compare(m.Group, group) })
}

func (t *Tables) storeMappings(r *messages.RegisterBroker) {
	for _, m := range r.Mappings {
		m.Group, m.Scope = cmp.Or(m.Group, r.Group), cmp.Or(m.Scope, defaultScope)
		t.storeMapping(m)
		if t.topics.Get(m.Topic) == nil {
			cow.Include(t.epoch, &t.awaited, r.Group, m.Topic)
		}
	}
}

func (t *Tables) storeMapping(m messages.Mapping) {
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

// replaceMappings keeps the list, whose mappings must have been stored before.
func (t *Tables) replaceMappings(topic string, list []messages.Mapping) {
	slices.SortFunc(list, func(a, b messages.Mapping) int { return cmp.Compare(a.Group, b.Group) })
	if slices.EqualFunc(list, t.mappings.Get(topic).all(), func(a, b messages.Mapping) bool { return a.Group == b.Group && sameMapping(a, b) }) {
		return
	}
	t.dropMappings(topic)
	if t.changed = true; len(list) > 0 {
		t.mappings.Put(t.epoch, topic, &mappingSet{list})
		t.mappingCount += len(list)
	}
}

func (t *Tables) dropMappings(topic string) {
	t.mappingCount -= len(t.mappings.Get(topic).all())
	t.mappings.Delete(t.epoch, topic)
}

// topicCame ends a group's wait for a topic whose mappings came ahead of it, as
// they can in a split registration.
func (t *Tables) topicCame(group, topic string) { cow.Exclude(t.epoch, &t.awaited, group, topic) }

// dropOrphanMappings ends the waits of a group that is gone.
func (t *Tables) dropOrphanMappings(group string) {
	topics := t.awaited.Get(group)
	t.awaited.Delete(t.epoch, group)
	for topic := range topics.Keys() {
		t.awaitOrDrop(topic)
	}
}

// awaitOrDrop keeps mappings without a topic only while a group that they name
// may still bring it.
func (t *Tables) awaitOrDrop(topic string) {
	if t.topics.Get(topic) != nil {
		return
	}
	for _, m := range t.mappings.Get(topic).all() {
		if t.groups.Get(m.Group) != nil {
			cow.Include(t.epoch, &t.awaited, m.Group, topic)
			return
		}
	}
	t.dropMappings(topic)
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
