package routing

import (
	"cmp"
	"hash/maphash"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
)

// layout is a topic's queues, by group name. It is immutable and never empty;
// nil stands for a topic that does not exist.
//
// Topics with equal queues share one layout, however they came by them. That is
// what keeps 300 groups of 10,000 topics in megabytes, and lets a broker join
// them by building a few layouts instead of 10,000.
type layout struct {
	queues []queueHandle
	digests
}

type queueHandle = unique.Handle[messages.Queue]

// digest stands for a set. Two sets share one with a chance of one in 2¹²⁸,
// which a caller cannot better without the seeds.
type digest [2]uint64

var digestSeeds = [len(digest{})]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// digests let a changed layout be found without building it.
type digests struct{ ofQueues, ofGroups digest }

// toggle puts q in, or takes it out again.
func (d *digests) toggle(q messages.Queue) {
	for i, seed := range digestSeeds {
		d.ofQueues[i] ^= maphash.Comparable(seed, q)
		d.ofGroups[i] ^= maphash.String(seed, q.Group)
	}
}

func (l *layout) content() layout {
	if l == nil {
		return layout{}
	}
	return *l
}

func (l *layout) search(group string) (int, bool) {
	return slices.BinarySearchFunc(l.content().queues, group, func(q queueHandle, group string) int {
		return cmp.Compare(q.Value().Group, group)
	})
}

func (l *layout) queueOf(group string) (messages.Queue, bool) {
	if i, ok := l.search(group); ok {
		return l.queues[i].Value(), true
	}
	return messages.Queue{}, false
}

// usedLayout is a layout and the number of topics that have it.
type usedLayout struct {
	*layout
	topics int
}

// use changes the number of topics that have l, and forgets l when none does.
func (t *Tables) use(l *layout, topics int) {
	if l == nil {
		return
	}
	if topics += t.layouts.Get(l.ofQueues).topics; topics == 0 {
		t.layouts.Delete(t.epoch, l.ofQueues)
	} else {
		t.layouts.Put(t.epoch, l.ofQueues, usedLayout{l, topics})
	}
}

// layoutFor returns the one layout with these digests, and calls queues only if
// there is none yet. The caller must go on to use it.
func (t *Tables) layoutFor(d digests, queues func() []queueHandle) *layout {
	l := t.layouts.Get(d.ofQueues).layout
	if l == nil && d != (digests{}) {
		l = &layout{queues(), d}
		t.layouts.Put(t.epoch, d.ofQueues, usedLayout{layout: l})
	}
	return l
}

// layoutOf takes queues that are sorted by group.
func (t *Tables) layoutOf(queues []queueHandle) *layout {
	var d digests
	for _, q := range queues {
		d.toggle(q.Value())
	}
	return t.layoutFor(d, func() []queueHandle { return queues })
}

// edit is one change to a layout.
type edit struct {
	from   *layout
	to     messages.Queue
	remove bool // Only to.Group matters.
}

func (t *Tables) layoutAfter(change edit) *layout {
	from := change.from.content()
	i, found := change.from.search(change.to.Group)
	before, after := from.queues[:i], from.queues[i:]
	if found {
		from.toggle(after[0].Value())
		after = after[1:]
	}
	if change.remove {
		return t.layoutFor(from.digests, func() []queueHandle { return slices.Concat(before, after) })
	}
	from.toggle(change.to)
	return t.layoutFor(from.digests, func() []queueHandle { return slices.Concat(before, []queueHandle{unique.Make(change.to)}, after) })
}
