package routing

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
)

// layout is a topic's queues, sorted by group. It is immutable and never empty. A nil layout stands
// for a topic that does not exist.
//
// Topics with equal queues always share one layout. That keeps 300 groups of 10,000 topics within
// megabytes, and lets a broker join them by building a few layouts instead of 10,000.
type layout struct {
	queues []queueHandle
	digests
}

// queueHandle is an interned queue, which is as small as a pointer and is compared like one.
type queueHandle = unique.Handle[messages.Queue]

// digest is a hash of a set. The chance that two sets have the same digest is one in 2¹²⁸, and the
// seeds are random, so a caller cannot construct a collision.
type digest [2]uint64

var digestSeeds = [len(digest{})]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// digests identify a layout's queues and its groups. They can be updated one queue at a time, so an
// existing layout can be found without building its list of queues.
type digests struct{ ofQueues, ofGroups digest }

// toggle adds q to the digests, or removes it if it is in them.
func (d *digests) toggle(q messages.Queue) {
	for i, seed := range digestSeeds {
		d.ofQueues[i] ^= maphash.Comparable(seed, q)
		d.ofGroups[i] ^= maphash.String(seed, q.Group)
	}
}

// content returns the layout by value, or an empty one for nil.
func (l *layout) content() layout {
	if l == nil {
		return layout{}
	}
	return *l
}

// equal also works for layouts from different tables, and for nil.
func (l *layout) equal(other *layout) bool { return l.content().digests == other.content().digests }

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

// addUses adds to the number of topics that have l, and drops l when that reaches zero.
func (t *Tables) addUses(l *layout, topics int) {
	if l == nil {
		return
	}
	total := topics + t.layouts.Get(l.ofQueues).topics
	if total == 0 {
		t.layouts.Delete(t.epoch, l.ofQueues)
	} else {
		t.layouts.Put(t.epoch, l.ofQueues, usedLayout{l, total})
	}
}

// layoutFor returns the layout with these digests, or nil if they are empty. It calls queues only if
// it must create the layout. The caller must then call addUses, or a new layout is never dropped.
func (t *Tables) layoutFor(d digests, queues func() []queueHandle) *layout {
	l := t.layouts.Get(d.ofQueues).layout
	if l == nil && d != (digests{}) {
		l = &layout{queues(), d}
		t.layouts.Put(t.epoch, d.ofQueues, usedLayout{layout: l})
	}
	return l
}

// layoutOf is layoutFor for a list of queues, which must be sorted by group.
func (t *Tables) layoutOf(queues []queueHandle) *layout {
	var d digests
	for _, q := range queues {
		d.toggle(q.Value())
	}
	return t.layoutFor(d, func() []queueHandle { return queues })
}

// edit sets or removes one group's queue in a layout.
type edit struct {
	from   *layout
	to     messages.Queue
	remove bool // If it is set, only to.Group is used.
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
	return t.layoutFor(from.digests, func() []queueHandle {
		return slices.Concat(before, []queueHandle{unique.Make(change.to)}, after)
	})
}

// queueChange is one group's queue in two layouts. A side on which the group has no queue is zero.
type queueChange struct{ from, to queueHandle }

func (c queueChange) adds() bool { return c.from == queueHandle{} }

func (c queueChange) drops() bool { return c.to == queueHandle{} }

func (c queueChange) group() string {
	if c.drops() {
		return c.from.Value().Group
	}
	return c.to.Value().Group
}

// changesBetween yields the differences between two layouts, in the order of their groups.
func changesBetween(from, to *layout) iter.Seq[queueChange] {
	return func(yield func(queueChange) bool) {
		was, is := from.content().queues, to.content().queues
		for len(was)+len(is) > 0 {
			var change queueChange
			order := compareFirst(was, is)
			if order <= 0 {
				change.from, was = was[0], was[1:]
			}
			if order >= 0 {
				change.to, is = is[0], is[1:]
			}
			if change.from != change.to && !yield(change) {
				return
			}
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
