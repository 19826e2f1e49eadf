package cow

import (
	"iter"
	"slices"
)

const prefetchedAtOnce = 32

// Prefetching yields the keys, and reads their nodes a few keys ahead. A walk
// through a large map mostly waits for memory, and walks that go in step wait
// together. That makes the loss of a rack a fifth faster.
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

// prefetch returns a count only so that the compiler keeps the reads.
func (m Map[K, V]) prefetch(keys []K) (zeros int) {
	var nodes [prefetchedAtOnce]*node[K, V]
	var paths [prefetchedAtOnce]path[K]
	for i, key := range keys {
		nodes[i], paths[i] = m.root, pathTo(key, 0)
	}
	for nodes != [prefetchedAtOnce]*node[K, V]{} {
		for _, n := range nodes {
			zeros += n.touch()
		}
		for i, n := range nodes {
			if n != nil {
				nodes[i], paths[i] = n.child(paths[i].slot()), paths[i].down()
			}
		}
	}
	return zeros
}

// touch reads each cache line that a copy of the node would.
func (n *node[K, V]) touch() (zeros int) {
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
