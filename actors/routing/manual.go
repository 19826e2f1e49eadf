package routing

import (
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// A queue is manual if only RegisterTopic has set it. No broker is expected to declare such a queue,
// so it is never dropped as undeclared. The mark is saved, and is copied along with a peer's queues.

// isManual reports whether only RegisterTopic has set a topic's queue on a group.
func (v *View) isManual(group, topic string) bool {
	_, _, found := v.manual.Get(group).Entry(topic)
	return found
}

// saveManual returns the manual topics of each group in which they differ from those in old.
func (v *View) saveManual(old *View) map[string][]string {
	stored := map[string][]string{}
	for _, group := range cow.Changed(old.manual, v.manual) {
		stored[group] = slices.Sorted(v.manual.Get(group).Keys())
	}
	return stored
}

// setManual replaces a group's manual topics. It skips those that have no queue there.
func (t *Tables) setManual(group string, topics []string) {
	t.manual.Delete(t.epoch, group)
	delete(t.fingerprints, group) // The next registration must see whether it declares one of them.
	for _, topic := range topics {
		if _, hasQueue := t.topics.Get(topic).queueOf(group); hasQueue {
			cow.Include(t.epoch, &t.manual, group, topic)
		}
	}
}

// copyManual gives a group the manual topics that it has in another View.
func (t *Tables) copyManual(from *View, group string) {
	if len(cow.Changed(t.manual.Get(group), from.manual.Get(group))) > 0 {
		t.setManual(group, slices.Collect(from.manual.Get(group).Keys()))
		t.changed = true
	}
}
