package routing

import (
	"hash/maphash"
	"iter"
	"maps"
)

const shardCount = 256

var shardSeed = maphash.MakeSeed()

// table is a map that can be frozen in constant time. It is a row of plain
// maps, changed in place; after a freeze, the first write to one copies it. So
// publishing one changed topic copies 1/256 of the topics, not all of them.
// Values must be immutable.
type table[K comparable, V any] struct {
	shards *[shardCount]map[K]V
	size   int
	// What no frozen copy shares, and so may be written to.
	ownsRow   bool
	ownsShard [shardCount / 64]uint64
}

func shardOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

// get returns the zero value for an absent key.
func (t *table[K, V]) get(key K) (value V) {
	if t.size == 0 {
		return value
	}
	return t.shards[shardOf(key)][key]
}

func (t *table[K, V]) set(key K, value V) {
	shard := t.writable(shardOf(key))
	t.size -= len(shard)
	shard[key] = value
	t.size += len(shard)
}

func (t *table[K, V]) delete(key K) {
	if t.size == 0 {
		return
	}
	i := shardOf(key)
	if _, ok := t.shards[i][key]; ok {
		delete(t.writable(i), key)
		t.size--
	}
}

func (t *table[K, V]) writable(i uint64) map[K]V {
	if !t.ownsRow {
		row := new([shardCount]map[K]V)
		if t.shards != nil {
			*row = *t.shards
		}
		t.shards, t.ownsRow = row, true
	}
	if bit := uint64(1) << (i % 64); t.ownsShard[i/64]&bit == 0 {
		t.ownsShard[i/64] |= bit
		if len(t.shards[i]) == 0 {
			t.shards[i] = map[K]V{}
		} else {
			t.shards[i] = maps.Clone(t.shards[i])
		}
	}
	return t.shards[i]
}

// freeze makes copies of t safe to keep while t is written to.
func (t *table[K, V]) freeze() { t.ownsRow, t.ownsShard = false, [shardCount / 64]uint64{} }

// all yields in no order. The loop may set or delete the key it is given.
func (t *table[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := 0; t.size > 0 && i < shardCount; i++ {
			for key, value := range t.shards[i] {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}
