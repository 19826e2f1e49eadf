package cow

import (
	"iter"
	"slices"
)

const prefetchedAtOnce = 32

// Prefetching yields the keys in order, and loads their nodes into the processor's cache a batch
// ahead. Use it for a loop that writes many keys of a large map.
//
// A lookup in such a map mostly waits for memory. Descending for a batch of keys, one level at a
// time, lets those waits overlap. Removing the brokers of a rack takes about a third less time.
func (m Map[K, V]) Prefetching(keys iter.Seq[K]) iter.Seq[K] {
	return func(yield func(K) bool) {
		for some := range slices.Chunk(slices.Collect(keys), prefetchedAtOnce) {
			m.prefetch(some)
			for _, key := range some {
				if !yield(key) {
					return
				}
			}
		}
	}
}

// prefetch reads the nodes on the way to each key. Its result has no meaning: it only keeps the
// compiler from removing the reads.
func (m Map[K, V]) prefetch(keys []K) (zeros int) {
	var nodes [prefetchedAtOnce]*node[K, V]
	var paths [prefetchedAtOnce]path[K]
	for i, key := range keys {
		nodes[i], paths[i] = m.root, pathTo(key, 0)
	}
	for nodes != [prefetchedAtOnce]*node[K, V]{} {
		for _, n := range nodes {
			zeros += n.readMemory()
		}
		for i, n := range nodes {
			if n != nil {
				nodes[i], paths[i] = n.child(paths[i].slot()), paths[i].down()
			}
		}
	}
	return zeros
}

// readMemory reads each cache line that copying the node would read. n may be nil.
func (n *node[K, V]) readMemory() (zeros int) {
	for i := 0; n != nil && i < len(n.children); i += 8 {
		if n.children[i] == nil {
			zeros++
		}
	}
	for i := 0; n != nil && i < len(n.entries); i += 2 {
		if n.entries[i].value == *new(V) {
			zeros++
		}
	}
	return zeros
}
