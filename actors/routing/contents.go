package routing

import "hash/maphash"

// A group's content is a digest of its topics and their queues, by which two Views are found to have
// the same without visiting any topic. It is the sum, over the topics, of the topic's hash times the
// queue's. So a batch of topics that get the same change takes one multiplication for each group.

// hasSameQueues reports whether two Views of this process have the same queues on a group.
func (v *View) hasSameQueues(other *View, group string) bool {
	return v.contents.Get(group) == other.contents.Get(group)
}

// updateContents records that topics whose hashes have this sum go from one layout to another.
func (t *Tables) updateContents(sum uint64, from, to *layout) {
	for change := range changesBetween(from, to) {
		group := change.group()
		if content := t.contents.Get(group) + sum*(hashOfQueue(change.to)-hashOfQueue(change.from)); content == 0 {
			t.contents.Delete(t.epoch, group)
		} else {
			t.contents.Put(t.epoch, group, content)
		}
	}
}

// hashOfQueue is zero for no queue, and otherwise odd, so that a product loses no bits.
func hashOfQueue(q queueHandle) uint64 {
	if q == (queueHandle{}) {
		return 0
	}
	return maphash.Comparable(queueSeed, q.Value()) | 1
}
