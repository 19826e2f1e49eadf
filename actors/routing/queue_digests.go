package routing

import "hash/maphash"

// Each group has a digest of its topics and their queues, so that two Views can be compared without
// visiting any topic. It is the sum, over the topics, of the topic's hash times the queue's. So a
// batch of topics that get the same change takes one multiplication for each group.

// hasSameQueues reports whether two Views of this process have the same queues on a group.
func (v *View) hasSameQueues(other *View, group string) bool {
	return v.queueDigests.Get(group) == other.queueDigests.Get(group)
}

// updateQueueDigests records that topics whose hashes have this sum go from one layout to another.
func (t *Tables) updateQueueDigests(sum uint64, from, to *layout) {
	for change := range changesBetween(from, to) {
		group := change.group()
		next := t.queueDigests.Get(group) + sum*(hashOfQueue(change.to)-hashOfQueue(change.from))
		if next == 0 {
			t.queueDigests.Delete(t.epoch, group)
		} else {
			t.queueDigests.Put(t.epoch, group, next)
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
