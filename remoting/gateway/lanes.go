package gateway

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Only so many replies to reads of one owner exist before they are encoded, and
// so counted. Further reads wait in their lane.
const (
	maxLongReads  = 1
	maxShortReads = 16
)

// call is a request that has been accepted.
type call struct {
	from    *caller
	back    wayBack
	request messages.Request
	size    int
	lane    *lane // Nil for a write, which waits only for its caller's earlier requests.
}

type laneKey struct {
	owner  messages.Owner
	isLong bool
}

type lane struct {
	isLong  bool
	free    int
	waiting []*caller // Whose next call is in this lane.
}

func (r *relay) laneOf(request messages.Request, declaration messages.Declaration) *lane {
	_, isWatch := request.(*messages.Watch) // Its reply is a whole state.
	key := laneKey{declaration.Owner, declaration.Long || isWatch}
	if declaration.Writes && !isWatch {
		return nil
	}
	if r.lanes[key] == nil {
		if r.lanes[key] = (&lane{isLong: key.isLong, free: maxShortReads}); key.isLong {
			r.lanes[key].free = maxLongReads
		}
	}
	return r.lanes[key]
}

// advance submits a caller's calls in order, until one has to wait.
func (r *relay) advance(ctx actor.Context, c *caller) {
	for len(c.calls) > 0 {
		next := c.calls[0]
		if l := next.lane; l != nil {
			if l.free == 0 {
				l.waiting = append(l.waiting, c)
				return
			}
			l.free--
		}
		c.calls[0], c.calls = nil, c.calls[1:]
		c.Submit(next.request, replyTo(ctx, c, next.back, next))
	}
	if c.hasStopped {
		c.Close()
	}
}

// finish follows a call's reply.
func (r *relay) finish(ctx actor.Context, done *call) {
	r.requests.Add(-done.size)
	r.countInFlight(done.from, -1)
	r.dropIfIdle(done.from)
	if l := done.lane; l != nil {
		if l.free++; len(l.waiting) > 0 {
			next := l.waiting[0]
			l.waiting = l.waiting[1:]
			r.advance(ctx, next)
		}
	}
}
