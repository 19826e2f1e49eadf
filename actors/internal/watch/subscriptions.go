package watch

import (
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/routing"
)

// subscriptions is the live watches.
type subscriptions struct {
	byID     map[uint64]*subscription
	ofActors map[actorsInterest]*subscription
	count    *atomic.Int64
}

// An actor has one watch for each of its interests.
type actorsInterest struct {
	channel routing.Channel
	interest
}

func newSubscriptions(count *atomic.Int64) subscriptions {
	return subscriptions{map[uint64]*subscription{}, map[actorsInterest]*subscription{}, count}
}

func (all subscriptions) add(s *subscription, isActors bool) {
	if key := (actorsInterest{s.channel, s.interest}); isActors {
		all.remove(all.ofActors[key])
		all.ofActors[key] = s
	}
	all.byID[s.id] = s
	all.count.Store(int64(len(all.byID)))
}

// remove takes nil for a watch that has ended already.
func (all subscriptions) remove(s *subscription) {
	if s != nil {
		delete(all.byID, s.id)
		delete(all.ofActors, actorsInterest{s.channel, s.interest})
		all.count.Store(int64(len(all.byID)))
	}
}

func (all subscriptions) removeOf(channel routing.Channel) {
	for _, s := range all.byID {
		if s.channel == channel {
			all.remove(s)
		}
	}
}
