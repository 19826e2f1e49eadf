package routing

import (
	"hash/maphash"
	"math/bits"

	"github.com/actor-namesrv/namesrv/messages"
)

// fingerprints remembers what one group last declared. Nearly all of a
// registration repeats the last one, and finding that out here, in half a byte a
// topic, is ten times faster than in the tables.
//
// Topics fall into buckets by name. A bucket's fingerprint stands for its topics
// and their queues, in the order declared, and says that the tables have exactly
// those. It is zero when that is not known, so whatever changes a queue must call
// forget. Two differ but for a chance of one in 2⁶⁴, which a caller cannot better
// without the seeds.
type fingerprints []uint64

var queueSeed, topicSeed = maphash.MakeSeed(), maphash.MakeSeed()

func bucketsFor(topics int) int { return 1 + topics/16 }

// A set is made anew when it is out by half, so that its size follows the group's.
func isFarAbove(a, b int) bool { return a > b+b/2 }

// fingerprintsFor returns a group's set, with room for so many topics.
func (t *Tables) fingerprintsFor(group string, topics int) fingerprints {
	if needed := bucketsFor(topics); isFarAbove(needed, len(t.unchanged[group])) {
		if t.unchanged == nil {
			t.unchanged = map[string]fingerprints{}
		}
		t.unchanged[group] = make(fingerprints, needed)
	}
	return t.unchanged[group]
}

func (set fingerprints) isTooLargeFor(topics int) bool {
	return isFarAbove(len(set), bucketsFor(topics))
}

func (set fingerprints) bucket(topicHash uint64) uint32 {
	i, _ := bits.Mul64(topicHash, uint64(len(set)))
	return uint32(i)
}

func (set fingerprints) forget(topic string) {
	if set != nil {
		set[set.bucket(maphash.String(topicSeed, topic))] = 0
	}
}

// renew calls declare, in order, for each topic that the tables may not have as
// queueOf gives it. That must report whether they have it so afterwards.
func (set fingerprints) renew(topics []messages.TopicConfig, queueOf func(*messages.TopicConfig) queue, declare func(*messages.TopicConfig) bool) {
	if set.isTooLargeFor(len(topics)) { // A one-topic update, or one part of a split registration.
		for i := range topics {
			declare(&topics[i])
		}
		return
	}
	declared, buckets := make(fingerprints, len(set)), make([]uint32, len(topics))
	var queueHash uint64
	for i := range topics {
		if i == 0 || !sameQueues(&topics[i], &topics[i-1]) {
			queueHash = maphash.Comparable(queueSeed, queueOf(&topics[i]))
		}
		topicHash := maphash.String(topicSeed, topics[i].Name)
		buckets[i] = set.bucket(topicHash)
		declared[buckets[i]] = scramble(declared[buckets[i]]^queueHash) ^ topicHash
	}
	for i, b := range buckets {
		if (set[b] == 0 || set[b] != declared[b]) && !declare(&topics[i]) {
			declared[b] = 0
		}
	}
	copy(set, declared)
}

func sameQueues(a, b *messages.TopicConfig) bool {
	return a.ReadQueues == b.ReadQueues && a.WriteQueues == b.WriteQueues && a.Perm == b.Perm && a.SysFlag == b.SysFlag
}

// scramble keeps the hashes in a fingerprint from cancelling out or changing places.
func scramble(x uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(x, goldenRatio)
	return high ^ low
}
