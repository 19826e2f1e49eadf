package routing

import (
	"slices"
)

// patch is a list of changes to one layout, sorted by group. Where an editor changes one group, a
// patch changes any number at once.
type patch []queueChange

// applyPatch changes topics that all have the layout from. The caller must update their origins.
func (t *Tables) applyPatch(topics []string, from *layout, p patch) {
	d := from.content().digests
	for _, change := range p {
		if !change.adds() {
			d.toggle(change.from.Value())
		}
		if !change.drops() {
			d.toggle(change.to.Value())
		}
	}
	t.moveTopics(topics, from, t.layoutFor(d, func() []queueHandle { return p.appliedTo(from.content().queues) }))
}

func (p patch) appliedTo(rest []queueHandle) (queues []queueHandle) {
	for _, change := range p {
		group := change.group()
		before := 0
		for before < len(rest) && rest[before].Value().Group < group {
			before++
		}
		queues = append(queues, rest[:before]...)
		rest = rest[before:]
		if !change.adds() {
			rest = rest[1:]
		}
		if !change.drops() {
			queues = append(queues, change.to)
		}
	}
	return slices.Concat(queues, rest) // Layouts live long, so the result must have no spare capacity.
}

// layoutPair is a topic's layouts in two Views.
type layoutPair struct{ from, to *layout }

// byLayouts returns the topics whose queues differ between two Views, in batches that need the same
// patch. topics must have no repeats.
func byLayouts(from, to *View, topics []string) map[layoutPair][]string {
	batches := map[layoutPair][]string{}
	for _, topic := range topics {
		pair := layoutPair{from.topics.Get(topic), to.topics.Get(topic)}
		if !pair.from.equal(pair.to) {
			batches[pair] = append(batches[pair], topic)
		}
	}
	return batches
}

// withoutRepeats reuses the memory of topics. It takes a fraction of the time of sorting them.
func withoutRepeats(topics []string) []string {
	seen := make(map[string]struct{}, len(topics))
	return slices.DeleteFunc(topics, func(topic string) bool {
		count := len(seen)
		seen[topic] = struct{}{}
		return len(seen) == count
	})
}
