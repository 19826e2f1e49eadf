package transport

import (
	"time"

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
	served   uint64 // Requests.
	lastCode int64
	pending  []answer // To writes, which the actors may not have given yet.
	hasTurn  bool
	reserved int   // Of the budget, for an inflated body.
	held     int   // Of the replies' share, for out.
	err      error // Once set, nothing more is written.

	handlers Table // Those that it has used.
	frame    wire.Frame
	out      []byte
	tally    tally
}

type answer struct {
	ticket wire.Ticket
	encode Encoder
	reply  chan messages.Reply
}

func (c *conn) beginBatch() *Batch {
	b, ok := c.server.batches.Get().(*Batch)
	if !ok {
		b = &Batch{handlers: Table{}}
	}
	b.conn, b.started, b.served, b.err = c, c.lastTraffic, 0, nil
	return b
}

func (b *Batch) finish() error {
	if b.Settle(); b.served > 0 {
		b.conn.caller.record.Count(b.served, b.lastCode, b.started)
	}
	b.write()
	b.conn.server.counters.record(b.tally, time.Since(b.started))
	return b.err
}

func (b *Batch) release() {
	s := b.conn.server
	s.replies.Add(-b.held)
	b.held, b.pending = 0, nil
	clear(b.frame.Fields[:cap(b.frame.Fields)]) // They point into the connection's buffer.
	b.conn, b.frame.Body, b.frame.Remark, b.out, b.tally = nil, nil, "", b.out[:0], b.tally[:0]
	s.batches.Put(b)
}

// serve answers b.frame, or leaves it pending. A panic costs only that request.
func (b *Batch) serve() {
	if b.frame.Flag&wire.FlagReply != 0 {
		return
	}
	f := &b.frame
	defer func() {
		if cause := recover(); cause != nil {
			b.conn.logPanic(cause)
			b.Refuse(f.Ticket(), messages.ErrFailed.With("internal error; the name server's log has the cause"))
		}
	}()
	handler := b.handler(f.Code)
	if b.served == 0 || handler.Role > messages.RoleRead {
		b.conn.identify(f, handler.Role)
	}
	if b.served, b.lastCode = b.served+1, f.Code; !b.Authorize(f, handler.Role) {
		return
	}
	if handler.Role == messages.RoleBroker {
		b.conn.noteBroker()
	}
	if handler.Opens != nil {
		b.await(handler.Opens)
	}
	handler.Serve(b, f)
	if b.conn.in.IsClaimed() {
		b.Settle() // Until then, the frame's memory stands for that of the decoded request.
	}
}

// Started returns when the batch's requests were read.
func (b *Batch) Started() time.Time { return b.started }

// Hold says that what follows may take long, so that the connection's brokers
// are not taken for silent. It lasts until the batch next writes.
func (b *Batch) Hold() { b.conn.session.Hold() }

// Submit sends a request to the actors, and its reply to the client once it comes.
func (b *Batch) Submit(t wire.Ticket, request messages.Request, encode Encoder) {
	if len(b.pending) == b.conn.server.settings.MaxRequestsInFlight {
		b.Settle()
	}
	if b.err == nil {
		b.pending = append(b.pending, answer{t, encode, b.send(request)})
	}
}

// Await sends a request to the actors and returns its reply, of which the client is not
// told. It returns nil once the connection is ending.
func (b *Batch) Await(request messages.Request) messages.Reply {
	if b.Settle(); b.err != nil {
		return nil
	}
	return b.receive(b.send(request))
}

func (b *Batch) send(request messages.Request) chan messages.Reply {
	replies := make(chan messages.Reply, 1)
	b.conn.session.Submit(request, func(reply messages.Reply) { replies <- reply })
	return replies
}

func (b *Batch) receive(replies chan messages.Reply) messages.Reply {
	b.Hold()
	select {
	case reply := <-replies:
		return reply
	case <-b.conn.server.closed.Done():
		b.err = errRefused
		return nil
	}
}

// Settle waits for the replies to all that was submitted. A read calls it first,
// so as to see the connection's earlier writes. Nothing is read meanwhile, which
// is what holds a busy client back.
func (b *Batch) Settle() {
	if len(b.pending) == 0 {
		return
	}
	b.flush() // Finished replies need not wait for the disk.
	for ; len(b.pending) > 0 && b.err == nil; b.pending = b.pending[1:] {
		if reply := b.receive(b.pending[0].reply); b.err == nil {
			b.Reply(b.pending[0].ticket, reply, b.pending[0].encode)
		}
	}
}

// Reply answers a request.
func (b *Batch) Reply(t wire.Ticket, reply messages.Reply, encode Encoder) {
	b.out = encode(b.out, t, reply)
	b.replied(t, reply)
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

// flush writes what is ready, unless a slow client would then keep a turn or
// memory from others. The end of the batch writes it in any case.
func (b *Batch) flush() {
	if !b.hasTurn && !b.conn.in.IsClaimed() {
		b.write()
	}
}

func (b *Batch) write() {
	c := b.conn
	c.session.Release() // Any wait from here on is the client's doing.
	if b.err == nil && len(b.out) > 0 {
		c.server.replies.Add(cap(b.out) - b.held)
		b.held = cap(b.out)
		b.err = c.write(b.out, b.held)
	}
	c.server.replies.Add(-b.held)
	if b.held, b.out = 0, b.out[:0]; cap(b.out) > maxPooledSize {
		b.out = nil
	}
}
