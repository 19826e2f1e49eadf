package transport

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

// Batch serves the requests of one read. Batches are pooled, so that lookups
// allocate nothing and an idle connection holds none of this memory.
type Batch struct {
	conn     *conn
	started  time.Time
	served   bool
	pending  int   // Writes that the actors have not answered yet.
	reserved int   // Of the budget, for inflated bodies.
	err      error // Once set, nothing more is written.

	handlers Table // Those that it has used.
	frame    wire.Decoder
	out      []byte
	tally    tally
}

func (c *conn) beginBatch() *Batch {
	b, ok := c.server.batches.Get().(*Batch)
	if !ok {
		b = &Batch{handlers: Table{}}
	}
	b.conn, b.started, b.served, b.pending, b.err = c, c.lastTraffic, false, 0, nil
	return b
}

func (b *Batch) finish() error {
	b.Settle()
	b.flush()
	b.conn.server.counters.record(b.tally, time.Since(b.started))
	return b.err
}

func (b *Batch) release() {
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
func (b *Batch) serve() {
	if b.frame.Flag&wire.FlagReply != 0 {
		return
	}
	f := &b.frame.Frame
	defer func() {
		if cause := recover(); cause != nil {
			b.conn.logPanic(cause)
			b.Refuse(f.Ticket(), messages.ErrFailed.With("internal error; the name server's log has the cause"))
		}
	}()
	b.served = true
	handler := b.handler(f.Code)
	if refusal := b.conn.authorize(f, handler.Role); refusal != nil {
		b.Refuse(f.Ticket(), refusal)
		return
	}
	handler.Serve(b, f)
	if b.reserved > 0 {
		b.Settle()
		b.unreserve()
	}
}

// Started returns when the batch's requests were read.
func (b *Batch) Started() time.Time { return b.started }

// Hold says that what follows may take long, so that the connection's brokers
// are not taken for silent. It lasts until the batch next writes.
func (b *Batch) Hold() { b.conn.session.Hold() }

// Reserve counts n bytes against the budget until the request is answered. Its
// error is the refusal to send.
func (b *Batch) Reserve(n int) error {
	s := b.conn.server
	if !s.budget.Reserve(n) {
		b.conn.refuse(refusedBuffers, s.buffersFull())
		return s.buffersFull()
	}
	b.reserved += n
	return nil
}

func (b *Batch) unreserve() {
	if b.reserved > 0 {
		b.conn.server.budget.Add(-b.reserved)
		b.reserved = 0
	}
}

// Submit sends a request to the actors, and its reply to the client once it comes.
func (b *Batch) Submit(t wire.Ticket, request messages.Request, encode Encoder) {
	c := b.conn
	if c.answers == nil {
		c.answers = make(chan answer, c.server.settings.MaxRequestsInFlight)
	}
	if b.pending == cap(c.answers) {
		b.Settle()
	}
	if b.err == nil {
		c.session.Submit(request, func(reply messages.Reply) { c.answers <- answer{t, encode, reply} })
		b.pending++
	}
}

// Settle waits for the replies to all that was submitted. A read calls it first,
// so as to see the connection's earlier writes. Nothing is read meanwhile, which
// is what holds a busy client back.
func (b *Batch) Settle() {
	if b.pending == 0 {
		return
	}
	b.flush() // Finished replies need not wait for the disk.
	c := b.conn
	for ; b.pending > 0 && b.err == nil; b.pending-- {
		c.session.Hold()
		select {
		case a := <-c.answers:
			b.Reply(a.ticket, a.reply, a.encode)
		case <-c.server.backend.Done():
			b.err = actors.ErrStopped
		case <-c.server.closed:
			b.err = errRefused
		}
	}
}

// Reply answers a request.
func (b *Batch) Reply(t wire.Ticket, reply messages.Reply, encode Encoder) {
	b.out = encode(b.out, t, reply)
	b.replied(t, reply)
}

// ReplyInTurn is Reply for a long list, which is built in its turn too.
func (b *Batch) ReplyInTurn(t wire.Ticket, build func() messages.Reply, encode Encoder) {
	var reply messages.Reply
	b.InTurn(func() {
		reply = build()
		b.out = encode(b.out, t, reply)
	})
	b.replied(t, reply) // It may write, and so wait for the client.
}

// InTurn runs work on a long list, unless the server closes first. Without
// turns, many lists at once would multiply the memory that one takes, and leave
// lookups no processor.
func (b *Batch) InTurn(work func()) {
	s := b.conn.server
	b.Hold()
	select {
	case s.turns <- struct{}{}:
		defer func() { <-s.turns }()
		work()
	case <-s.closed:
		b.err = errRefused
	}
}

// Succeed answers with a body that is encoded already.
func (b *Batch) Succeed(t wire.Ticket, body []byte) {
	b.out = t.AppendSuccess(b.out, body)
	b.replied(t, nil)
}

// Refuse answers with an error.
func (b *Batch) Refuse(t wire.Ticket, refusal *messages.Error) {
	b.out = t.AppendError(b.out, refusal)
	b.replied(t, refusal)
}

func (b *Batch) replied(t wire.Ticket, reply messages.Reply) {
	b.tally.count(t.Code, reply)
	if len(b.out) >= flushSize {
		b.flush()
	}
}

func (b *Batch) flush() {
	b.conn.session.Release() // Any wait from here on is the client's doing.
	if b.err == nil && len(b.out) > 0 {
		b.err = b.conn.write(b.out)
	}
	b.out = b.out[:0]
}
