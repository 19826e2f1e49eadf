// Package cow is a copy-on-write map, from which Views are made.
//
// It is a hash trie. A write copies only the few nodes on the way to its key, so it costs about the
// same at any size. The trie's shape depends only on its keys, and not on the order of the writes.
// The B-tree and radix tree libraries are slower to read, and do not expose the shared nodes that
// [Changed] needs. BenchmarkMaps compares them with this one.
package cow

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
)

const (
	bitsPerLevel  = 5
	slotsPerNode  = 1 << bitsPerLevel
	levelsPerHash = 64 / bitsPerLevel
)

var seed = maphash.MakeSeed()

// Epoch numbers a series of writes during which no copy of the map is kept. Writes in the same Epoch
// change each other's nodes in place, which saves copying them again. After taking a copy of a map,
// the caller must use a greater Epoch, or its writes will change the copy too.
type Epoch uint64

// Map is a map that is copied by assignment; see [Epoch]. The zero Map is empty. Any number of
// goroutines may read a copy that is no longer written to.
type Map[K, V comparable] struct {
	root *node[K, V]
	size int
}

// node has 32 slots. Each is empty, holds an entry, or leads to a child with at least two entries
// below it. The slices store only the used slots, in order.
type node[K, V comparable] struct {
	epoch                  Epoch
	entrySlots, childSlots slots
	entries                []entry[K, V]
	children               []*node[K, V]
}

type entry[K, V comparable] struct {
	value V // It comes first because Go pads an empty last field, and a Set's value is empty.
	key   K
}

// slots has a bit for each of a node's slots.
type slots uint32

// position returns the index of a slot in a slice that stores only the slots in s.
func (s slots) position(slot slots) int { return bits.OnesCount32(uint32(s & (slot - 1))) }

// path is a position on the way from the root to a key.
type path[K comparable] struct {
	key   K
	hash  uint64
	depth int
}

func pathTo[K comparable](key K, depth int) path[K] {
	return path[K]{key, maphash.Comparable(seed, key), depth}
}

func (p path[K]) down() path[K] { return path[K]{p.key, p.hash, p.depth + 1} }

// slot returns the key's slot at the path's depth.
func (p path[K]) slot() slots {
	if p.depth >= levelsPerHash { // The hash is used up, so hash again with the depth included.
		return 1 << (maphash.Comparable(seed, p) % slotsPerNode)
	}
	return 1 << (p.hash >> (p.depth * bitsPerLevel) % slotsPerNode)
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.size }

// Get returns a key's value, or the zero value if the key is absent.
func (m Map[K, V]) Get(key K) V {
	_, value, _ := m.Entry(key)
	return value
}

// Entry returns the map's own copy of a key, its value, and whether it is present. A caller that
// stores a string key elsewhere can use that copy, so that both share their memory.
func (m Map[K, V]) Entry(key K) (own K, value V, found bool) {
	if m.root != nil {
		if e := m.root.find(pathTo(key, 0)); e != nil {
			return e.key, e.value, true
		}
	}
	return own, value, false
}

func (n *node[K, V]) find(p path[K]) *entry[K, V] {
	for ; n != nil; p.depth++ {
		slot := p.slot()
		if e := n.entry(slot); e != nil && e.key == p.key {
			return e
		}
		n = n.child(slot)
	}
	return nil
}

func (n *node[K, V]) entry(slot slots) *entry[K, V] {
	if n.entrySlots&slot == 0 {
		return nil
	}
	return &n.entries[n.entrySlots.position(slot)]
}

func (n *node[K, V]) child(slot slots) *node[K, V] {
	if n.childSlots&slot == 0 {
		return nil
	}
	return n.children[n.childSlots.position(slot)]
}

// Put sets a key's value. A key that is present keeps its own copy of the key.
func (m *Map[K, V]) Put(epoch Epoch, key K, value V) {
	m.root = m.root.writableIn(epoch)
	isNew := m.root.put(pathTo(key, 0), value)
	if isNew {
		m.size++
	}
}

// writableIn returns n if it was made in this epoch, and otherwise a copy that may be changed.
func (n *node[K, V]) writableIn(epoch Epoch) *node[K, V] {
	switch {
	case n == nil:
		return &node[K, V]{epoch: epoch}
	case n.epoch == epoch:
		return n
	}
	return &node[K, V]{epoch, n.entrySlots, n.childSlots, slices.Clone(n.entries), slices.Clone(n.children)}
}

// writableChild returns a child that may be changed. n itself must be writable.
func (n *node[K, V]) writableChild(slot slots) *node[K, V] {
	child := &n.children[n.childSlots.position(slot)]
	*child = (*child).writableIn(n.epoch)
	return *child
}

func (n *node[K, V]) put(p path[K], value V) (isNew bool) {
	slot := p.slot()
	switch e := n.entry(slot); {
	case e != nil && e.key == p.key:
		e.value = value
		return false
	case e != nil: // Another key has the slot, so both go into a new child.
		child := &node[K, V]{epoch: n.epoch, entries: make([]entry[K, V], 0, 2)}
		child.put(pathTo(e.key, p.depth+1), e.value)
		clearSlot(&n.entries, &n.entrySlots, slot)
		fillSlot(&n.children, &n.childSlots, slot, child)
	case n.childSlots&slot == 0:
		fillSlot(&n.entries, &n.entrySlots, slot, entry[K, V]{value, p.key})
		return true
	}
	return n.writableChild(slot).put(p.down(), value)
}

// Delete removes a key, if it is present.
func (m *Map[K, V]) Delete(epoch Epoch, key K) {
	if _, _, found := m.Entry(key); !found {
		return
	}
	m.size--
	if m.size == 0 {
		m.root = nil
		return
	}
	m.root = m.root.writableIn(epoch)
	m.root.delete(pathTo(key, 0))
}

func (n *node[K, V]) delete(p path[K]) {
	slot := p.slot()
	if n.entrySlots&slot != 0 {
		clearSlot(&n.entries, &n.entrySlots, slot)
		return
	}
	child := n.writableChild(slot)
	child.delete(p.down())
	if len(child.entries) == 1 && len(child.children) == 0 { // The last entry moves up in place of the child.
		clearSlot(&n.children, &n.childSlots, slot)
		fillSlot(&n.entries, &n.entrySlots, slot, child.entries[0])
	}
}

func fillSlot[E any](list *[]E, used *slots, slot slots, element E) {
	*list = slices.Insert(*list, used.position(slot), element)
	*used |= slot
}

func clearSlot[E any](list *[]E, used *slots, slot slots) {
	i := used.position(slot)
	*list = slices.Delete(*list, i, i+1)
	if 2*len(*list) < cap(*list) {
		*list = append([]E(nil), *list...) // This frees the unused capacity.
	}
	*used &^= slot
}

// All yields the keys and values in no particular order. The loop must not write to the map.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(yield) }
}

// Keys is All without the values.
func (m Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) { m.root.walk(func(key K, _ V) bool { return yield(key) }) }
}

// walk yields the entries of n and its children, and reports whether it came to the end.
func (n *node[K, V]) walk(yield func(K, V) bool) bool {
	if n == nil {
		return true
	}
	for _, e := range n.entries {
		if !yield(e.key, e.value) {
			return false
		}
	}
	for _, child := range n.children {
		if !child.walk(yield) {
			return false
		}
	}
	return true
}
