package routing

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"
)

const shardCount = 256

var shardSeed = maphash.MakeSeed()

// table is a map that can be frozen in constant time. It is a row of small hash
// tables, changed in place; after a freeze, the first write to one copies it. So
// publishing one changed topic copies 1/256 of the topics, not all of them.
// Values must be immutable, and the zero value means absent.
type table[K, V comparable] struct {
	shards *[shardCount]shard[K, V]
	size   int
	// What no frozen copy shares, and so may be written to.
	ownsRow   bool
	ownsShard [shardCount / 64]uint64
}

// shard is open addressing. It follows fewer pointers than a Go map, which
// makes pipelined lookups 5% faster, and it is copied in one move.
type shard[K, V comparable] struct {
	slots []slot[K, V] // A power of two of them, or none.
	used  int
}

// slot keeps a deleted key, without a value, until its shard is rebuilt.
type slot[K, V comparable] struct {
	hash  uint64 // Zero if it is free.
	key   K
	value V
}

func hashOf[K comparable](key K) uint64 { return maphash.Comparable(shardSeed, key) | 1<<63 }

// find returns the key's slot, or else the free one where it belongs.
func (s *shard[K, V]) find(hash uint64, key K) *slot[K, V] {
	for i := hash / shardCount; ; i++ {
		if found := &s.slots[i&uint64(len(s.slots)-1)]; found.hash == 0 || found.hash == hash && found.key == key {
			return found
		}
	}
}

func (s *shard[K, V]) all(yield func(K, V) bool) {
	var absent V
	for _, entry := range s.slots {
		if entry.value != absent && !yield(entry.key, entry.value) {
			return
		}
	}
}

// rebuild makes room, and drops the deleted keys.
func (s *shard[K, V]) rebuild() {
	var absent V
	live := slices.DeleteFunc(slices.Clone(s.slots), func(entry slot[K, V]) bool { return entry.value == absent })
	s.slots, s.used = make([]slot[K, V], 2<<bits.Len(uint(len(live)))), len(live)
	for _, entry := range live {
		*s.find(entry.hash, entry.key) = entry
	}
}

func (t *table[K, V]) get(key K) (value V) {
	if t.size == 0 {
		return value
	}
	hash := hashOf(key)
	if s := &t.shards[hash%shardCount]; s.used > 0 {
		return s.find(hash, key).value
	}
	return value
}

// set keeps the key only if it is new.
func (t *table[K, V]) set(key K, value V) {
	var absent V
	hash := hashOf(key)
	s := t.writable(hash % shardCount)
	if 4*(s.used+1) > 3*len(s.slots) {
		s.rebuild()
	}
	entry := s.find(hash, key)
	if entry.hash == 0 {
		entry.hash, entry.key = hash, key
		s.used++
	}
	if entry.value != absent {
		t.size--
	}
	if entry.value = value; value != absent {
		t.size++
	}
}

func (t *table[K, V]) delete(key K) {
	var absent V
	if t.get(key) != absent {
		t.set(key, absent)
	}
}

func (t *table[K, V]) writable(i uint64) *shard[K, V] {
	if !t.ownsRow {
		row := new([shardCount]shard[K, V])
		if t.shards != nil {
			*row = *t.shards
		}
		t.shards, t.ownsRow = row, true
	}
	if bit := uint64(1) << (i % 64); t.ownsShard[i/64]&bit == 0 {
		t.ownsShard[i/64] |= bit
		t.shards[i].slots = slices.Clone(t.shards[i].slots)
	}
	return &t.shards[i]
}

// freeze makes copies of t safe to keep while t is written to.
func (t *table[K, V]) freeze() { t.ownsRow, t.ownsShard = false, [shardCount / 64]uint64{} }

// all yields in no order. The loop may set or delete the key it is given.
func (t *table[K, V]) all() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		for i := 0; t.size > 0 && i < shardCount; i++ {
			for key, value := range t.shards[i].all {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

// changedKeys yields the keys whose values differ between two frozen tables.
// It skips the shards that they share, so it costs what changed.
func changedKeys[K, V comparable](old, now *table[K, V]) iter.Seq[K] {
	return func(yield func(K) bool) {
		var absent V
		for i := 0; old.shards != now.shards && i < shardCount; i++ {
			was, is := old.shard(i), now.shard(i)
			if was.used > 0 && is.used > 0 && &was.slots[0] == &is.slots[0] {
				continue
			}
			for key, value := range is.all {
				if old.get(key) != value && !yield(key) {
					return
				}
			}
			for key := range was.all {
				if now.get(key) == absent && !yield(key) {
					return
				}
			}
		}
	}
}

func (t *table[K, V]) shard(i int) (s shard[K, V]) {
	if t.shards != nil {
		return t.shards[i]
	}
	return s
}
