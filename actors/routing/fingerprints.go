package routing

import (
	"hash/maphash"
	"math/bits"

	"github.com/actor-namesrv/namesrv/messages"
)

// fingerprints remembers what one group last declared. Nearly every registration repeats the last
// one. Detecting that here takes half a byte for each topic, and is twenty times faster than
// looking each topic up in the tables. For 100 masters with 20,000 topics each, that saves 2 to 3 s of
// processor time in every 30.
//
// Topics are put into buckets by name. A bucket's fingerprint is a hash of its topics and their
// queues, in the order declared. It is set only while the tables have exactly those queues, and is
// zero otherwise. So any code that changes a queue must call forget. The chance of a collision is one
// in 2⁶⁴, and the seeds are random, so a caller cannot construct one.
type fingerprints []uint64

var queueSeed, topicSeed = maphash.MakeSeed(), maphash.MakeSeed()

func hashOfTopic(topic string) uint64 { return maphash.String(topicSeed, topic) }

func bucketsFor(topics int) int { return 1 + topics/16 }

// isFarAbove reports whether a exceeds b by more than half. A group's fingerprints are reallocated
// when their number is that far off, so that their memory follows the number of topics.
func isFarAbove(a, b int) bool { return a > b+b/2 }

// fingerprintsFor returns a group's fingerprints, with enough buckets for this many topics.
func (t *Tables) fingerprintsFor(group string, topics int) fingerprints {
	if needed := bucketsFor(topics); isFarAbove(needed, len(t.fingerprints[group])) {
		if t.fingerprints == nil {
			t.fingerprints = map[string]fingerprints{}
		}
		t.fingerprints[group] = make(fingerprints, needed)
	}
	return t.fingerprints[group]
}

func (set fingerprints) isTooLargeFor(topics int) bool {
	return isFarAbove(len(set), bucketsFor(topics))
}

func (set fingerprints) bucket(topicHash uint64) uint32 {
	i, _ := bits.Mul64(topicHash, uint64(len(set)))
	return uint32(i)
}

// forget makes the next registration look at a topic, and at the others in its bucket.
func (set fingerprints) forget(topic string) {
	if set != nil {
		set[set.bucket(hashOfTopic(topic))] = 0
	}
}

// renew takes the topics of a registration, and calls declare in order for those that may have
// changed. queueOf must return the queue that a topic asks for. declare must report whether the
// tables have exactly that queue afterwards.
func (set fingerprints) renew(
	topics []messages.TopicConfig,
	queueOf func(*messages.TopicConfig) queue,
	declare func(*messages.TopicConfig) bool,
) {
	// A one-topic update or one part of a split registration fills no bucket, so none would match.
	if set.isTooLargeFor(len(topics)) {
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
		topicHash := hashOfTopic(topics[i].Name)
		buckets[i] = set.bucket(topicHash)
		declared[buckets[i]] = scramble(declared[buckets[i]]^queueHash) ^ topicHash
	}
	for i, b := range buckets {
		if set[b] != 0 && set[b] == declared[b] {
			continue
		}
		isAsDeclared := declare(&topics[i])
		if !isAsDeclared {
			declared[b] = 0
		}
	}
	copy(set, declared)
}

func sameQueues(a, b *messages.TopicConfig) bool {
	return a.ReadQueues == b.ReadQueues && a.WriteQueues == b.WriteQueues && a.Perm == b.Perm && a.SysFlag == b.SysFlag
}

// scramble mixes the bits of x. Without it, a fingerprint would not depend on the order of its
// topics, and equal hashes would cancel each other out.
func scramble(x uint64) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	high, low := bits.Mul64(x, goldenRatio)
	return high ^ low
}
