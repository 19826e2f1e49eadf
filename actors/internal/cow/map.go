// Package cow is a copy-on-write map, from which Views are made.
//
// It is a hash trie. A write copies the few nodes on the way to its key, so it
// costs the same at any size, and equal contents give the same shape however
// they came about. B-trees and radix trees are slower to read, and hide the nodes
// that [Changed] skips; BenchmarkMaps compares them.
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

// Epoch is a run of writes between which no copy of a map is kept. They change
// each other's nodes in place. To keep a copy, make later writes in a later Epoch.
type Epoch uint64

// Map is copied by assignment. The zero Map is empty.
type Map[K, V comparable] struct {
	root *node[K, V]
	size int
}

// node has slots that are each empty, or hold an entry, or lead to a child with
// at least two entries below it. The slices have the used slots, in order.
type node[K, V comparable] struct {
	epoch                  Epoch
	entrySlots, childSlots slots
	entries                []entry[K, V]
	children               []*node[K, V]
}

type entry[K, V comparable] struct {
	value V // First, since an empty last field would be padded.
	key   K
}

// slots has a bit for each of a node's slots.
type slots uint32

func (s slots) position(slot slots) int { return bits.OnesCount32(uint32(s & (slot - 1))) }

// path leads from the root to a key.
type path[K comparable] struct {
	key   K
	hash  uint64
	depth int
}

func pathTo[K comparable](key K, depth int) path[K] {
	return path[K]{key, maphash.Comparable(seed, key), depth}
}

func (p path[K]) down() path[K] { return path[K]{p.key, p.hash, p.depth + 1} }

func (p path[K]) slot() slots {
	if p.depth >= levelsPerHash { // Keys that share a whole hash part by further ones.
		return 1 << (maphash.Comparable(seed, p) % slotsPerNode)
	}
	return 1 << (p.hash >> (p.depth * bitsPerLevel) % slotsPerNode)
}

// Len returns the number of keys.
func (m Map[K, V]) Len() int { return m.size }

// Get returns the zero value for a key that is absent.
func (m Map[K, V]) Get(key K) V {
	_, value, _ := m.Entry(key)
	return value
}

// Entry also returns the map's own copy of the key, and whether it is present.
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
	m.root = m.root.in(epoch)
	if m.root.put(pathTo(key, 0), value) {
		m.size++
	}
}

// in returns a node that may be changed in this epoch.
func (n *node[K, V]) in(epoch Epoch) *node[K, V] {
	switch {
	case n == nil:
		return &node[K, V]{epoch: epoch}
	case n.epoch == epoch:
		return n
	}
	return &node[K, V]{epoch, n.entrySlots, n.childSlots, slices.Clone(n.entries), slices.Clone(n.children)}
}

// descend returns a child that may be changed.
func (n *node[K, V]) descend(slot slots) *node[K, V] {
	child := &n.children[n.childSlots.position(slot)]
	*child = (*child).in(n.epoch)
	return *child
}

func (n *node[K, V]) put(p path[K], value V) (isNew bool) {
	slot := p.slot()
	switch e := n.entry(slot); {
	case e != nil && e.key == p.key:
		e.value = value
		return false
	case e != nil:
		child := &node[K, V]{epoch: n.epoch, entries: make([]entry[K, V], 0, 2)}
		child.put(pathTo(e.key, p.depth+1), e.value)
		vacate(&n.entries, &n.entrySlots, slot)
		occupy(&n.children, &n.childSlots, slot, child)
	case n.childSlots&slot == 0:
		occupy(&n.entries, &n.entrySlots, slot, entry[K, V]{value, p.key})
		return true
	}
	return n.descend(slot).put(p.down(), value)
}

// Delete removes a key, if it is present.
func (m *Map[K, V]) Delete(epoch Epoch, key K) {
	if _, _, found := m.Entry(key); !found {
		return
	}
	if m.size--; m.size == 0 {
		m.root = nil
		return
	}
	m.root = m.root.in(epoch)
	m.root.delete(pathTo(key, 0))
}

func (n *node[K, V]) delete(p path[K]) {
	slot := p.slot()
	if n.entrySlots&slot != 0 {
		vacate(&n.entries, &n.entrySlots, slot)
		return
	}
	child := n.descend(slot)
	if child.delete(p.down()); len(child.entries) == 1 && len(child.children) == 0 {
		vacate(&n.children, &n.childSlots, slot)
		occupy(&n.entries, &n.entrySlots, slot, child.entries[0])
	}
}

func occupy[E any](list *[]E, used *slots, slot slots, element E) {
	*list = slices.Insert(*list, used.position(slot), element)
	*used |= slot
}

func vacate[E any](list *[]E, used *slots, slot slots) {
	i := used.position(slot)
	if *list = slices.Delete(*list, i, i+1); 2*len(*list) < cap(*list) {
		*list = append([]E(nil), *list...) // So that the memory returns.
	}
	*used &^= slot
}

// All yields in no order. The loop must not write to the map.
func (m Map[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) { m.root.walk(yield) }
}

// Keys is All without the values.
func (m Map[K, V]) Keys() iter.Seq[K] {
	return func(yield func(K) bool) { m.root.walk(func(key K, _ V) bool { return yield(key) }) }
}

func (n *node[K, V]) walk(yield func(K, V) bool) bool {
	return n == nil ||
		!slices.ContainsFunc(n.entries, func(e entry[K, V]) bool { return !yield(e.key, e.value) }) &&
			!slices.ContainsFunc(n.children, func(child *node[K, V]) bool { return !child.walk(yield) })
}
