package routing

import (
	"hash/maphash"
	"math/bits"
	"slices"
)

// fingerprint stands for "this topic has exactly this queue". Two differ but
// for a chance of one in 2⁶⁴, which a caller cannot better without the seeds.
type fingerprint uint64

var queueSeed, topicSeed = maphash.MakeSeed(), maphash.MakeSeed()

func fingerprintOf(q queue) fingerprint { return fingerprint(maphash.Comparable(queueSeed, q)) }

func (f fingerprint) on(topic string) fingerprint {
	return f ^ fingerprint(maphash.String(topicSeed, topic))
}

// fingerprints remembers some of what is true of one group's queues. Nearly all
// of a registration repeats the last one, and finding that out here, in 11
// bytes a topic, is eight times faster than in the tables.
//
// It is a cache: a full bucket takes no more. Whatever changes a queue must
// remove its fingerprint.
type fingerprints [][8]fingerprint

func bucketsFor(topics int) int { return 1 + topics/6 }

// A set is made anew when it is out by an eighth, so that its size follows the group's.
func isFarAbove(a, b int) bool { return a > b+b/8 }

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

func (set fingerprints) bucket(f fingerprint) []fingerprint {
	i, _ := bits.Mul64(uint64(f), uint64(len(set)))
	return set[i][:]
}

func (set fingerprints) has(f fingerprint) bool { return slices.Contains(set.bucket(f), f) }
func (set fingerprints) add(f fingerprint)      { replaceFirst(set.bucket(f), 0, f) }

func (set fingerprints) remove(q queue, topic string) {
	if set != nil {
		f := fingerprintOf(q).on(topic)
		replaceFirst(set.bucket(f), f, 0)
	}
}

func replaceFirst(bucket []fingerprint, old, with fingerprint) {
	if i := slices.Index(bucket, old); i >= 0 {
		bucket[i] = with
	}
}
