package transport

import (
	"context"
	"errors"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A request that finds no memory or no processor waits, and its connection is not
// read meanwhile. It is refused only once the wait is hopeless.

// waitWithin returns a context for the current request's waits.
func (c *conn) waitWithin(parent context.Context) (context.Context, context.CancelFunc) {
	if c.hopelessAt.IsZero() {
		c.hopelessAt = time.Now().Add(limits.LongestWait)
	}
	return context.WithDeadline(parent, c.hopelessAt)
}

// awaitRoom follows a MakeRoom that has failed.
func (c *conn) awaitRoom() *messages.Error {
	ctx, cancel := c.waitWithin(c.server.closing)
	defer cancel()
	c.server.counters.heldBack.Add(1)
	switch err := c.in.AwaitRoom(ctx); {
	case errors.Is(err, limits.ErrTooLarge):
		return c.busy(neverFits)
	case err != nil && c.server.isClosing():
		return messages.ErrBusy.With("the server is stopping")
	case err != nil:
		return c.busy(waitedInVain)
	}
	c.noteTraffic()
	c.pace = pace{}
	return nil
}

// InTurn serves a request that can be long to decode, to carry out and to answer.
// Only a few are served at a time, so that their decoded copies and their replies
// do not multiply, and lookups keep a processor.
func (b *Batch) InTurn(serve ServeFunc, f *wire.Frame) {
	b.Settle() // A slow disk or a slow client must not keep the turn.
	b.flush()
	b.Hold()
	if !b.conn.takeTurn() {
		b.Drop(b.conn.busy(waitedInVain))
		return
	}
	defer func() {
		b.hasTurn = false
		b.unreserve()
		<-b.conn.server.turns
	}()
	b.hasTurn = true
	serve(b, f)
	b.Settle()
}

func (c *conn) takeTurn() bool {
	select {
	case c.server.turns <- struct{}{}:
		return true
	default:
	}
	ctx, cancel := c.waitWithin(c.server.closed)
	defer cancel()
	select {
	case c.server.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Reserve counts n bytes that a request inflates to, until the end of its turn.
// Their total is not known beforehand, so one request inflates at a time. The
// error is the refusal to send.
func (b *Batch) Reserve(n int) error {
	s := b.conn.server
	if b.reserved+n > s.settings.MaxBufferedBytes {
		return b.conn.busy(neverFits)
	}
	if b.reserved == 0 && n > 0 {
		s.inflating <- struct{}{}
	}
	s.budget.Add(n)
	b.reserved += n
	return nil
}

func (b *Batch) unreserve() {
	if s := b.conn.server; b.reserved > 0 {
		s.budget.Add(-b.reserved)
		b.reserved = 0
		<-s.inflating
	}
}

// ReplyInTurn is Reply for a long list, which is built once there is room for it.
func (b *Batch) ReplyInTurn(t wire.Ticket, build func() messages.Reply, encode Encoder) {
	b.flush()
	b.Hold()
	ctx, cancel := b.conn.waitWithin(b.conn.server.closed)
	defer cancel()
	var reply messages.Reply
	if err := b.conn.server.replies.InTurn(ctx, func() int {
		reply = build()
		b.out = encode(b.out, t, reply)
		b.held = cap(b.out)
		return b.held
	}); err != nil {
		b.Refuse(t, b.conn.busy(waitedInVain))
		return
	}
	b.replied(t, reply)
	b.flush() // Its memory must not wait for the connection's next request.
}
