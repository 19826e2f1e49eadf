package cow

// Changed returns the keys that two maps do not have alike. It skips the nodes
// that they share, so it costs what changed.
func Changed[K, V comparable](old, now Map[K, V]) []K {
	return appendChanged(nil, old.root, now.root, 0)
}

func appendChanged[K, V comparable](keys []K, old, now *node[K, V], depth int) []K {
	switch {
	case old == now:
		return keys
	case old == nil || now == nil:
		collect := func(key K, _ V) bool {
			keys = append(keys, key)
			return true
		}
		old.walk(collect)
		now.walk(collect)
		return keys
	}
	for used := old.entrySlots | old.childSlots | now.entrySlots | now.childSlots; used != 0; used &= used - 1 {
		slot := used & -used
		if was, is := old.entry(slot), now.entry(slot); was == nil || is == nil || was.key != is.key {
			keys = appendChanged(keys, old.below(slot, depth), now.below(slot, depth), depth+1)
		} else if was.value != is.value {
			keys = append(keys, is.key)
		}
	}
	return keys
}

// below returns what a slot holds as a node of the next level, or nil.
func (n *node[K, V]) below(slot slots, depth int) *node[K, V] {
	if e := n.entry(slot); e != nil {
		return &node[K, V]{entrySlots: pathTo(e.key, depth+1).slot(), entries: []entry[K, V]{*e}}
	}
	return n.child(slot)
}
