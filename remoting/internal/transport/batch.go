package transport

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const (
	flushSize     = 128 << 10 // Replies are written once they reach this size.
	maxPooledSize = 4 * flushSize
)

// Encoder appends the frame of a reply or a refusal.
type Encoder func(out []byte, t wire.Ticket, reply messages.Reply) []byte

// Batch serves the requests of one read. Batches are pooled, so that lookups allocate nothing
// and an idle connection holds none of this memory.
type Batch struct {
	conn    *Conn
	started time.Time
	served  int            // It counts the requests.
	pending []pendingReply // These are for submitted requests, which the actors may not have answered yet.

	hasTurn  bool
	inflated int   // The current request holds so much of the budget for an inflated body.
	held     int   // out holds so much of the replies' share.
	err      error // Once it is set, nothing more is written.

	frame   wire.Frame
	out     []byte
	results []result
}

type pendingReply struct {
	ticket wire.Ticket
	encode Encoder
	reply  chan messages.Reply
}

func (c *Conn) beginBatch() *Batch {
	b, ok := c.server.batches.Get().(*Batch)
	if !ok {
		b = &Batch{}
	}
	b.conn, b.started, b.served, b.err = c, c.lastTraffic, 0, nil
	return b
}

func (b *Batch) finish() error {
	b.AwaitSubmitted()
	b.conn.handler.EndBatch(b)
	b.write()
	b.conn.server.Metrics.record(b.results, time.Since(b.started))
	return b.err
}

func (b *Batch) release() {
	s := b.conn.server
	s.Limits.Replies.Add(-b.held)
	clear(b.frame.Fields[:cap(b.frame.Fields)]) // They point into the connection's buffer.
	b.frame.Body, b.frame.Remark = nil, ""
	b.conn, b.held, b.pending = nil, 0, nil
	b.out, b.results = b.out[:0], b.results[:0]
	s.batches.Put(b)
}

// serve passes b.frame to the handler. A panic costs only that request.
func (b *Batch) serve() {
	if b.frame.Flag&wire.FlagReply != 0 {
		return
	}
	defer func() {
		if cause := recover(); cause != nil {
			b.conn.logPanic(cause)
			b.Refuse(b.frame.Ticket(), kit.PanicReply())
		}
	}()
	b.served++
	b.conn.handler.Serve(b, &b.frame)
	if b.conn.in.IsClaimed() {
		// The frame's memory stands for that of the decoded request, so it is kept as long.
		b.AwaitSubmitted()
	}
}

// Started returns when the batch's requests were read.
func (b *Batch) Started() time.Time { return b.started }

// Context ends when the server begins to close.
func (b *Batch) Context() context.Context { return b.conn.server.closing }

// Hold says that what follows may take long, so that the connection's brokers are not taken for
// silent. It lasts until the batch next writes.
func (b *Batch) Hold() { b.conn.handler.Hold() }

// Submit sends a request to the actors, and its reply to the client once it comes.
func (b *Batch) Submit(t wire.Ticket, request messages.Request, encode Encoder) {
	if len(b.pending) == b.conn.server.Settings.MaxRequestsInFlight {
		b.AwaitSubmitted()
	}
	if b.err == nil {
		replies := make(chan messages.Reply, 1)
		b.conn.handler.Submit(request, func(reply messages.Reply) { replies <- reply })
		b.pending = append(b.pending, pendingReply{t, encode, replies})
	}
}

// AwaitSubmitted waits for the replies to all that was submitted. A read must call it first, so
// as to see the connection's earlier writes. Nothing is read meanwhile, which is what holds a
// busy client back.
func (b *Batch) AwaitSubmitted() {
	if len(b.pending) == 0 {
		return
	}
	b.flush() // Finished replies need not wait for the disk.
	for ; len(b.pending) > 0 && b.err == nil; b.pending = b.pending[1:] {
		b.Hold()
		next := b.pending[0]
		select {
		case reply := <-next.reply:
			b.Reply(next.ticket, reply, next.encode)
		case <-b.conn.server.closed.Done():
			b.err = errCutOff
		}
	}
}

// Await holds the connection's requests back until open is closed, or the server is.
func (b *Batch) Await(open <-chan struct{}) {
	select {
	case <-open:
		return
	default:
	}
	b.flush()
	b.Hold()
	select {
	case <-open:
	case <-b.Context().Done():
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
	b.conn.handler.Refused(t, refusal)
}

// HandOver answers a request, and then lets serve speak another protocol on the connection.
// serve must return once its context ends, which is when the server closes.
func (b *Batch) HandOver(t wire.Ticket, serve func(context.Context, net.Conn)) {
	b.conn.isHandedOver.Store(true)
	b.AwaitSubmitted()
	b.Succeed(t, nil)
	b.write()
	if b.err == nil {
		b.conn.successor, b.err = serve, errors.New("the connection has been handed over")
	}
}

func (b *Batch) replied(t wire.Ticket, reply messages.Reply) {
	r := result{requestCode: t.Code}
	if refusal, ok := reply.(*messages.Error); ok {
		r.replyCode = refusal.Code
	}
	b.results = append(b.results, r)
	if len(b.out) >= flushSize {
		b.flush()
	}
}

// flush writes what is ready, unless a slow client would then keep a turn or memory from others.
// The end of the batch writes it in any case.
func (b *Batch) flush() {
	if !b.hasTurn && !b.conn.in.IsClaimed() {
		b.write()
	}
}

// write blocks while the client does not read, which holds back its requests.
func (b *Batch) write() {
	c, replies := b.conn, b.conn.server.Limits.Replies
	c.handler.Release() // Any wait from here on is the client's doing.
	if b.err == nil && len(b.out) > 0 {
		replies.Add(cap(b.out) - b.held)
		b.held = cap(b.out)
		_, b.err = c.out.Write(c.stream, b.out, b.held)
		c.noteTraffic()
	}
	replies.Add(-b.held)
	b.held, b.out = 0, b.out[:0]
	if cap(b.out) > maxPooledSize {
		b.out = nil
	}
}
