package routing

import (
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// queue is one group's share of a topic, with where it came from.
type queue struct {
	messages.Queue
	origin
}

// origin decides what a later registration may do to a queue. No route shows it,
// so it is kept out of the layouts, where it would part topics that look alike.
type origin struct {
	setBy       tenure // Of the registration that last set it; 0 after RegisterTopic.
	permChanges int32  // The bits of Perm that are not as that registration had them.
	restored    bool   // From a snapshot, and not declared since.
	adopted     bool   // From a peer, and not declared since.
}

func (q queue) declaredPerm() int32 { return q.Perm ^ q.permChanges }

func (q queue) isWiped() bool { return q.declaredPerm()&^q.Perm&messages.PermWrite != 0 }

// withPerm changes the permission, and remembers the declared one.
func (q queue) withPerm(perm int32) queue {
	q.Perm, q.permChanges = perm, q.declaredPerm()^perm
	return q
}

// origins has the origin of each of one group's queues. Nearly all have the
// same, so only the others are listed.
type origins struct {
	usual   origin
	others  cow.Map[string, origin] // By topic.
	queues  int
	changes int // Since usual was chosen.
}

func (o *origins) of(topic string) origin {
	if _, other, listed := o.others.Entry(topic); listed {
		return other
	}
	return o.usual
}

func (o *origins) add(epoch cow.Epoch, to origin, topics ...string) {
	if o.queues == 0 {
		o.usual = to
	}
	if o.queues += len(topics); to != o.usual {
		for _, topic := range topics {
			o.set(epoch, topic, to)
		}
	}
}

func (o *origins) set(epoch cow.Epoch, topic string, to origin) {
	if o.changes++; to == o.usual {
		o.others.Delete(epoch, topic)
	} else {
		o.others.Put(epoch, topic, to)
	}
}

func (o *origins) remove(epoch cow.Epoch, topic string) {
	o.queues--
	o.set(epoch, topic, o.usual)
}

// tidy chooses the usual origin again if another may have overtaken it. That
// visits all the group's topics, so it waits for changes in proportion.
func (o *origins) tidy(epoch cow.Epoch, topics iter.Seq[string]) {
	if 2*o.others.Len() <= o.queues || 4*o.changes < o.queues {
		return
	}
	old, counts := *o, map[origin]int{o.usual: o.queues - o.others.Len()}
	for _, other := range old.others.All() {
		if counts[other]++; counts[other] > counts[o.usual] {
			o.usual = other
		}
	}
	o.others = cow.Map[string, origin]{}
	for topic := range topics {
		o.set(epoch, topic, old.of(topic))
	}
	o.changes = 0
}
