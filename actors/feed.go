package actors

import (
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Each announcement keeps a View alive, so the WatchActor's backlog is bounded.
const maxFeedBacklog = 4096

type (
	routesChanged struct {
		internal
		view     *routing.View
		departed []messages.Departure
	}
	kvChanged struct {
		internal
		view    *kvView
		changes []kvChange
	}
	// feedOverflowed says that announcements are being dropped.
	feedOverflowed struct{ internal }
)

// feed meters the announcements from the owners to the WatchActor.
type feed struct {
	backlog    atomic.Int64
	overflowed atomic.Bool
}

// announce tells the WatchActor of a change that has been published.
func (c *core) announce(change messages.Message) {
	switch {
	case c.feed.overflowed.Load(): // It will clear the flag, and then load the published state.
	case c.feed.backlog.Load() < maxFeedBacklog:
		c.feed.backlog.Add(1)
		c.send(c.watchActor, change)
	case !c.feed.overflowed.Swap(true):
		c.send(c.watchActor, &feedOverflowed{})
	}
}
