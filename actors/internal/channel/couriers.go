package channel

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/messages"
)

// couriers are the functions that have offered to deliver the notices that no
// session takes. The last one that has not ended does so.
type couriers struct{ list atomic.Pointer[[]courier] }

type courier struct {
	until   context.Context
	deliver func(*messages.LowestIDChanged)
}

func (c courier) hasEnded() bool { return c.until.Err() != nil }

// OnNotice adds a courier, for as long as ctx lasts.
func (c *Channels) OnNotice(ctx context.Context, deliver func(*messages.LowestIDChanged)) {
	for {
		old, list := c.couriers.list.Load(), []courier(nil)
		if old != nil && ctx.Done() != nil { // One that never ends leaves no turn to earlier ones.
			list = slices.DeleteFunc(slices.Clone(*old), courier.hasEnded)
		}
		if c.couriers.list.CompareAndSwap(old, new(append(list, courier{ctx, deliver}))) {
			return
		}
	}
}

func (all *couriers) deliver(notice *messages.LowestIDChanged) {
	list := all.list.Load()
	if list == nil {
		return
	}
	for _, c := range slices.Backward(*list) {
		if !c.hasEnded() && c.deliver != nil {
			c.deliver(notice)
			return
		}
	}
}
