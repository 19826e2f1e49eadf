package routing

import (
	"hash/maphash"
	"iter"
	"maps"
	"reflect"
)

const shardCount = 256

var shardSeed = maphash.MakeSeed()

// cowMap is a copy-on-write map, which can be frozen in constant time. It is a
// row of small maps, changed in place; after a freeze, the first write to one
// copies it. So publishing one changed topic copies 1/256 of the topics, not all
// of them. Values must be immutable, and the zero value means absent.
type cowMap[K, V comparable] struct {
	shards *[shardCount]map[K]V
	size   int
	// What no frozen copy shares, and so may be written to.
	ownsRow   bool
	ownsShard [shardCount / 64]uint64
}

func shardOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

func (m *cowMap[K, V]) get(key K) (value V) {
	if m.size == 0 {
		return value
	}
	return m.shard(shardOf(key))[key]
}

func (m *cowMap[K, V]) set(key K, value V) {
	entries := m.writable(shardOf(key))
	m.size -= len(entries)
	entries[key] = value
	m.size += len(entries)
}

func (m *cowMap[K, V]) delete(key K) {
	var absent V
	if m.get(key) != absent {
		delete(m.writable(shardOf(key)), key)
		m.size--
	}
}

// shard may return nil.
func (m *cowMap[K, V]) shard(i uint64) map[K]V {
	if m.shards == nil {
		return nil
	}
	return m.shards[i]
}

func (m *cowMap[K, V]) writable(i uint64) map[K]V {
	if !m.ownsRow {
		row := new([shardCount]map[K]V)
		if m.shards != nil {
			*row = *m.shards
		}
		m.shards, m.ownsRow = row, true
	}
	if bit := uint64(1) << (i % 64); m.ownsShard[i/64]&bit == 0 {
		m.ownsShard[i/64] |= bit
		if m.shards[i] = maps.Clone(m.shards[i]); m.shards[i] == nil {
			m.shards[i] = map[K]V{}
		}
	}
	return m.shards[i]
}

// freeze makes copies of m safe to keep while m is written to.
func (m *cowMap[K, V]) freeze() { m.ownsRow, m.ownsShard = false, [shardCount / 64]uint64{} }

// all yields in no order. The loop may set or delete the key it is given.
func (m *cowMap[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := uint64(0); m.size > 0 && i < shardCount; i++ {
			for key, value := range m.shard(i) {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// changedKeys yields the keys whose values differ between two frozen maps. It
// skips the shards that they share, so it costs what changed.
func changedKeys[K, V comparable](old, now *cowMap[K, V]) iter.Seq[K] {
	return func(yield func(K) bool) {
		for i := uint64(0); old.shards != now.shards && i < shardCount; i++ {
			was, is := old.shard(i), now.shard(i)
			if reflect.ValueOf(was).UnsafePointer() == reflect.ValueOf(is).UnsafePointer() {
				continue
			}
			for key, value := range is {
				if was[key] != value && !yield(key) {
					return
				}
			}
			for key := range was {
				if _, kept := is[key]; !kept && !yield(key) {
					return
				}
			}
		}
	}
}
