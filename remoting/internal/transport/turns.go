package transport

import (
	"context"
	"errors"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A request that finds no memory or no processor waits, and its connection is not read meanwhile.
// It is refused once all its waits have taken limits.LongestWait.

// waitWithin returns a context for one of the current request's waits.
func (c *Conn) waitWithin(parent context.Context) (context.Context, context.CancelFunc) {
	if c.waitUntil.IsZero() {
		c.waitUntil = time.Now().Add(limits.LongestWait)
	}
	return context.WithDeadline(parent, c.waitUntil)
}

// awaitRoom follows a MakeRoom that has failed.
func (c *Conn) awaitRoom() *messages.Error {
	ctx, cancel := c.waitWithin(c.server.closing)
	defer cancel()
	c.server.Metrics.heldBack.Inc()
	switch err := c.in.AwaitRoom(ctx); {
	case errors.Is(err, limits.ErrTooLarge):
		return c.Busy(neverFits)
	case errors.Is(err, context.DeadlineExceeded):
		return c.Busy(WaitedTooLong)
	case err != nil:
		return messages.ErrBusy.With("the server is stopping")
	}
	c.noteTraffic()
	return nil
}

// InTurn serves the current request, which can be long to decode, to carry out and to answer, once
// it has one of the processors for such requests.
func (b *Batch) InTurn(serve func()) {
	b.AwaitSubmitted() // A slow disk or a slow client must not keep the turn.
	b.flush()
	b.Hold()
	if !b.conn.takeTurn() {
		b.Drop(b.conn.Busy(WaitedTooLong))
		return
	}
	b.hasTurn = true
	defer b.endTurn()
	serve()
	b.AwaitSubmitted()
}

func (c *Conn) takeTurn() bool {
	processors := c.server.Limits.LongRequests
	if processors.TryAcquire(1) {
		return true
	}
	ctx, cancel := c.waitWithin(c.server.closed)
	defer cancel()
	return processors.Acquire(ctx, 1) == nil
}

func (b *Batch) endTurn() {
	b.conn.server.Limits.Requests.Deflate(b.inflated)
	b.hasTurn, b.inflated = false, 0
	b.conn.server.Limits.LongRequests.Release(1)
}

// Reserve counts n more bytes that a request inflates to, until the end of its turn. The error is
// the refusal to send.
func (b *Batch) Reserve(n int) error {
	if !b.conn.server.Limits.Requests.Inflate(b.inflated, n) {
		return b.conn.Busy(neverFits)
	}
	b.inflated += n
	return nil
}

// ReplyInTurn is Reply for a long list, which is built once there is room for it.
func (b *Batch) ReplyInTurn(t wire.Ticket, build func() messages.Reply, encode Encoder) {
	b.flush()
	b.Hold()
	ctx, cancel := b.conn.waitWithin(b.conn.server.closed)
	defer cancel()
	var reply messages.Reply
	err := b.conn.server.Limits.Replies.InTurn(ctx, func() int {
		reply = build()
		b.out = encode(b.out, t, reply)
		b.held = cap(b.out)
		return b.held
	})
	if err != nil {
		b.Refuse(t, b.conn.Busy(WaitedTooLong))
		return
	}
	b.replied(t, reply)
	b.flush() // Its memory must not wait for the connection's next request.
}
