package gateway

import "github.com/actor-namesrv/namesrv/messages"

// A reply counts against the memory only once it is encoded. So only so many reads of one
// owner are under way at a time, and the others wait.
const (
	maxLongReads  = 1
	maxShortReads = 16
)

// readKind picks a read's queue. Each owner has its own, so that a slow disk holds up no
// read of the routes.
type readKind struct {
	owner  messages.Owner
	isLong bool
}

// readQueue limits the reads of one kind.
type readQueue struct {
	isLong  bool
	free    int       // So many more may begin.
	waiting []*caller // The next call of each of these is a read of this kind.
}

// enqueue has a call submitted after its caller's earlier ones. A write waits for nothing else.
// A Watch counts as a long read, because its reply is a whole state.
func (a *gatewayActor) enqueue(c *call, isWatch bool) {
	if isWatch || !c.declaration.Writes {
		c.queue = a.queueFor(readKind{c.declaration.Owner, c.declaration.Long || isWatch})
	}
	a.inFlight++
	c.caller.inFlight++
	c.caller.waiting = append(c.caller.waiting, c)
	if len(c.caller.waiting) == 1 {
		a.submitWaiting(c.caller)
	}
}

func (a *gatewayActor) queueFor(kind readKind) *readQueue {
	if a.reads[kind] == nil {
		a.reads[kind] = &readQueue{isLong: kind.isLong, free: maxShortReads}
		if kind.isLong {
			a.reads[kind].free = maxLongReads
		}
	}
	return a.reads[kind]
}

// submitWaiting submits a caller's calls in order, until one has to wait.
func (a *gatewayActor) submitWaiting(from *caller) {
	for len(from.waiting) > 0 {
		if q := from.waiting[0].queue; q != nil {
			if q.free == 0 {
				q.waiting = append(q.waiting, from)
				return
			}
			q.free--
		}
		next := takeFirst(&from.waiting)
		from.Submit(next.request, a.replyTo(next))
	}
	if from.hasStopped {
		from.Close()
	}
}

// finish must follow the first reply to a call that was enqueued.
func (a *gatewayActor) finish(c *call) {
	q := c.queue
	a.release(c)
	a.inFlight--
	c.caller.inFlight--
	a.dropIfIdle(c.caller)
	if q != nil {
		q.free++
		if len(q.waiting) > 0 {
			a.submitWaiting(takeFirst(&q.waiting))
		}
	}
}

// takeFirst removes the first element, and keeps no reference to it.
func takeFirst[E any](list *[]E) (first E) {
	first, (*list)[0] = (*list)[0], first
	*list = (*list)[1:]
	return first
}
