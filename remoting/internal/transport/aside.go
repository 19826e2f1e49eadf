package transport

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// asides is a connection's requests that it does not wait for.
type asides struct {
	unanswered int
	replies    chan asideReply // It has room for all.
}

type asideReply struct {
	ticket wire.Ticket
	encode Encoder
	reply  messages.Reply
}

// SubmitAside is Submit for a request that may take seconds. Meanwhile the connection
// goes on to its next requests, and its end is noticed at once.
func (b *Batch) SubmitAside(t wire.Ticket, request messages.Request, encode Encoder) {
	c := b.conn
	if c.asides.replies == nil {
		c.asides.replies = make(chan asideReply, c.server.settings.MaxRequestsInFlight)
	}
	replies := c.asides.replies
	if c.asides.unanswered == cap(replies) {
		b.flush()
		b.Hold()
		select {
		case r := <-replies:
			b.answerAside(r)
		case <-c.server.closed.Done():
			b.err = errRefused
			return
		}
	}
	c.asides.unanswered++
	c.session.Submit(request, func(reply messages.Reply) {
		replies <- asideReply{t, encode, reply}
		_ = c.socket.SetReadDeadline(time.Now()) // It fails only on a closed socket.
	})
}

func (c *conn) hasAsideReply() bool { return len(c.asides.replies) > 0 }

func (b *Batch) answerAsides() {
	if b.conn.hasAsideReply() && b.served == 0 {
		b.started = time.Now() // The connection's last traffic may be long ago.
	}
	for b.conn.hasAsideReply() {
		b.answerAside(<-b.conn.asides.replies)
	}
}

func (b *Batch) answerAside(r asideReply) {
	b.conn.asides.unanswered--
	b.Reply(r.ticket, r.reply, r.encode)
}
