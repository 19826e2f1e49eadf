package routing

import (
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// queue is a topic's queues on one group, with their origin.
type queue struct {
	messages.Queue
	origin
}

// queueOn returns the zero queue if the topic is not on the group.
func (v *View) queueOn(group, topic string) queue {
	q, found := v.topics.Get(topic).queueOf(group)
	if !found {
		return queue{}
	}
	origins := v.origins.Get(group)
	return queue{q, origins.of(topic)}
}

// origin records how a queue was set, which decides what a later registration may do to it. It is
// kept out of the layouts, because topics with equal routes could otherwise not share one.
type origin struct {
	// setBy is the term of the broker whose registration last set the queue. It is zero for a queue
	// from RegisterTopic or from a peer.
	setBy term
	// permChanges has the bits of Perm that differ from what that registration declared.
	permChanges int32
	// fromPeer is set if the queue was copied from a peer, and was not declared since.
	fromPeer bool
}

func (q queue) declaredPerm() int32 { return q.Perm ^ q.permChanges }

// isWiped reports whether the queue has lost a write permission that its broker declared.
func (q queue) isWiped() bool { return q.declaredPerm()&^q.Perm&messages.PermWrite != 0 }

// withPerm changes the permission, and remembers the declared one.
func (q queue) withPerm(perm int32) queue {
	q.Perm, q.permChanges = perm, q.declaredPerm()^perm
	return q
}

// origins has the origins of one group's queues. Nearly all queues have the same one, so only the
// exceptions are listed.
type origins struct {
	usual   origin
	others  cow.Map[string, origin] // The key is a topic.
	queues  int                     // This counts all of the group's queues.
	changes int                     // This counts the changes since usual was chosen.
}

func (o *origins) of(topic string) origin {
	if _, other, listed := o.others.Entry(topic); listed {
		return other
	}
	return o.usual
}

// add records the origin of queues that are new to the group.
func (o *origins) add(epoch cow.Epoch, to origin, topics ...string) {
	if o.queues == 0 {
		o.usual = to
	}
	o.queues += len(topics)
	if to != o.usual {
		for _, topic := range topics {
			o.set(epoch, topic, to)
		}
	}
}

// set changes the origin of a queue that the group already has.
func (o *origins) set(epoch cow.Epoch, topic string, to origin) {
	o.changes++
	if to == o.usual {
		o.others.Delete(epoch, topic)
	} else {
		o.others.Put(epoch, topic, to)
	}
}

func (o *origins) remove(epoch cow.Epoch, topic string) {
	o.queues--
	o.set(epoch, topic, o.usual)
}

// updateUsual makes the most common origin the usual one, if most queues have become exceptions. That
// visits all the group's topics, so it waits until there has been a change for every fourth queue.
func (o *origins) updateUsual(epoch cow.Epoch, topics iter.Seq[string]) {
	if 2*o.others.Len() <= o.queues || 4*o.changes < o.queues {
		return
	}
	old := *o
	counts := map[origin]int{o.usual: o.queues - o.others.Len()}
	for _, other := range old.others.All() {
		counts[other]++
		if counts[other] > counts[o.usual] {
			o.usual = other
		}
	}
	o.others = cow.Map[string, origin]{}
	for topic := range topics {
		o.set(epoch, topic, old.of(topic))
	}
	o.changes = 0
}

// WipedTopics returns how many of a group's topics lack the write permission
// that their broker declared.
func (v *View) WipedTopics(group string) (count int) {
	o := v.origins.Get(group)
	candidates := o.others.Keys()
	if o.usual.permChanges != 0 {
		candidates = v.placements.topicsOn(group)
	}
	for topic := range candidates {
		if o.of(topic).permChanges != 0 && v.queueOn(group, topic).isWiped() {
			count++
		}
	}
	return count
}
