package cow

// Changed returns the keys that are in only one of two maps, or have different values in them. It
// skips the nodes that the maps share, so its time depends on the changes and not on the size.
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
		slot := used & -used // This is the lowest slot that has not been visited.
		was, is := old.entry(slot), now.entry(slot)
		if was == nil || is == nil || was.key != is.key {
			keys = appendChanged(keys, old.asNode(slot, depth), now.asNode(slot, depth), depth+1)
		} else if was.value != is.value {
			keys = append(keys, is.key)
		}
	}
	return keys
}

// asNode returns a slot's content as a node of the next level, or nil if the slot is empty. It wraps
// an entry in a temporary node, so that an entry can be compared with a child.
func (n *node[K, V]) asNode(slot slots, depth int) *node[K, V] {
	if e := n.entry(slot); e != nil {
		return &node[K, V]{entrySlots: pathTo(e.key, depth+1).slot(), entries: []entry[K, V]{*e}}
	}
	return n.child(slot)
}
