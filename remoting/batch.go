package remoting

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	flushSize     = 128 << 10 // Replies are written once they reach this size.
	maxPooledSize = 4 * flushSize
)

// batch serves the requests of one read. Batches are pooled, so that lookups
// allocate nothing and an idle connection holds none of this memory.
type batch struct {
	conn     *conn
	started  time.Time
	served   bool
	pending  int   // Writes that the actors have not answered yet.
	reserved int   // Of the budget, for inflated bodies.
	err      error // Once set, nothing more is written.

	frame  wire.Decoder
	lookup *lookup
	out    []byte
	tally  tally
}

func (c *conn) beginBatch() *batch {
	b, ok := c.server.batches.Get().(*batch)
	if !ok {
		b = &batch{lookup: newLookup(&c.server.routes)}
	}
	b.conn, b.started, b.served, b.pending, b.err = c, c.lastTraffic, false, 0, nil
	return b
}

func (b *batch) finish() error {
	b.settle()
	b.flush()
	b.conn.server.meters.record(b.tally, time.Since(b.started))
	return b.err
}

func (b *batch) release() {
	s := b.conn.server
	b.unreserve()
	clear(b.frame.Fields[:cap(b.frame.Fields)]) // They point into the connection's buffer.
	b.conn, b.frame.Body, b.frame.Remark, b.out, b.tally = nil, nil, "", b.out[:0], b.tally[:0]
	if cap(b.out) > maxPooledSize {
		b.out = nil
	}
	s.batches.Put(b)
}

// serve answers b.frame, or leaves it pending. A panic costs only that request.
func (b *batch) serve() {
	if b.frame.Flag&wire.FlagReply != 0 {
		return
	}
	t := b.frame.Ticket()
	defer func() {
		if cause := recover(); cause != nil {
			b.conn.logPanic(cause)
			b.reply(t, messages.ErrFailed.With("internal error; the name server's log has the cause"))
		}
	}()
	b.served = true
	switch refusal := b.conn.authorize(&b.frame.Frame); {
	case refusal != nil:
		b.reply(t, refusal)
	case t.Code == wire.CodeGetRoute:
		b.lookUp(t)
	default:
		b.serveRequest(t)
	}
}

func (b *batch) serveRequest(t wire.Ticket) {
	c := b.conn
	c.session.Hold()
	request, refusal := b.frame.Request(wire.Limits{
		MaxDepth: c.server.settings.MaxNestingDepth, MaxInflated: c.server.settings.MaxInflatedBytes, Reserve: b.reserve,
	})
	switch {
	case refusal != nil:
		if refusal.Code == messages.ErrBusy {
			b.countAsHeartbeat()
		}
		b.reply(t, refusal)
	case wire.ClassOf(t.Code) == wire.Read:
		b.settle()
		b.replied(t, b.query(t, request))
	default:
		b.submit(t, request)
	}
	if b.reserved > 0 {
		b.settle()
		b.unreserve()
	}
}

// query appends the reply to a read, and returns it. Long lists take turns:
// otherwise peers that ask for many at once would multiply the memory that one
// takes, and leave lookups no processor.
func (b *batch) query(t wire.Ticket, request messages.Request) messages.Reply {
	s := b.conn.server
	switch request.(type) {
	case *messages.ListTopics, *messages.ListKV:
		b.conn.session.Hold()
		select {
		case s.listing <- struct{}{}:
			defer func() { <-s.listing }()
		case <-s.closed:
			b.err = errRefused
			return messages.ErrBusy.With("the server is closing")
		}
	}
	reply := s.backend.Query(request)
	b.out = t.AppendReply(b.out, reply)
	return reply
}

func (b *batch) reserve(n int) error {
	s := b.conn.server
	if !s.budget.Reserve(n) {
		b.conn.refuse(refusedBuffers, s.buffersFull())
		return s.buffersFull()
	}
	b.reserved += n
	return nil
}

func (b *batch) unreserve() {
	if b.reserved > 0 {
		b.conn.server.budget.Add(-b.reserved)
		b.reserved = 0
	}
}

func (b *batch) submit(t wire.Ticket, request messages.Request) {
	c := b.conn
	if c.answers == nil {
		c.answers = make(chan answer, c.server.settings.MaxRequestsInFlight)
	}
	if b.pending == cap(c.answers) {
		b.settle()
	}
	if b.err == nil {
		c.session.Submit(request, func(reply messages.Reply) { c.answers <- answer{t, reply} })
		b.pending++
	}
}

// settle waits for the pending writes. Nothing is read meanwhile, which is what
// holds a busy peer back.
func (b *batch) settle() {
	if b.pending == 0 {
		return
	}
	b.flush() // Finished replies need not wait for the disk.
	c := b.conn
	for ; b.pending > 0 && b.err == nil; b.pending-- {
		c.session.Hold()
		select {
		case a := <-c.answers:
			b.reply(a.ticket, a.reply)
		case <-c.server.backend.Done():
			b.err = actors.ErrStopped
		case <-c.server.closed:
			b.err = errRefused
		}
	}
}

func (b *batch) reply(t wire.Ticket, reply messages.Reply) {
	b.out = t.AppendReply(b.out, reply)
	b.replied(t, reply)
}

func (b *batch) replied(t wire.Ticket, reply messages.Reply) {
	b.tally.count(t.Code, reply)
	if len(b.out) >= flushSize {
		b.flush()
	}
}

func (b *batch) flush() {
	b.conn.session.Release() // Any wait from here on is the peer's doing.
	if b.err == nil && len(b.out) > 0 {
		b.err = b.conn.write(b.out)
	}
	b.out = b.out[:0]
}
