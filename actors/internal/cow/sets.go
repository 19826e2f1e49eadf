package cow

// Set is a Map that has only keys.
type Set[K comparable] = Map[K, struct{}]

// Include adds members to the set that an index has under key.
func Include[K, E comparable](epoch Epoch, index *Map[K, Set[E]], key K, members ...E) {
	set := index.Get(key)
	for _, member := range members {
		set.Put(epoch, member, struct{}{})
	}
	index.Put(epoch, key, set)
}

// Exclude removes a member from the set that an index has under key. If that leaves the set empty, it
// removes the key from the index.
func Exclude[K, E comparable](epoch Epoch, index *Map[K, Set[E]], key K, member E) {
	set := index.Get(key)
	set.Delete(epoch, member)
	if set.Len() == 0 {
		index.Delete(epoch, key)
	} else {
		index.Put(epoch, key, set)
	}
}
