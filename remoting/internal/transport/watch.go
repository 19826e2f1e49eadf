package transport

import (
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// watch is a connection's watch. A poll that finds no event is put aside, and the
// connection goes on reading until an event, or the poll's deadline, wakes it.
type watch struct {
	feed
	listed int // Of the share for lists of topics.
	// It drops a client that stops polling in the middle of an event.
	outlet limits.Outlet

	isPolled atomic.Bool
	poll     wire.Ticket
	due      time.Time
	rules    *access.Rules // That allowed the poll.
}

// Watch starts a watch in place of the connection's last, and answers with the
// start of its stream.
func (b *Batch) Watch(t wire.Ticket, request *messages.Watch) {
	const (
		perTopic = 48  // Besides its name, which is kept twice.
		unlisted = 512 // So few bytes are never refused.
	)
	c, s := b.conn, b.conn.server
	b.Settle()
	if c.awaitsEvent() {
		b.Refuse(c.watch.poll, messages.ErrFailed.With("another watch has taken this one's place"))
	}
	c.endWatch()
	w := &watch{listed: 2 * len(request.Namespace), outlet: limits.Outlet{Share: s.replies, StallTimeout: s.stallTimeout(), Drop: c.dropSlowReader}}
	for _, topic := range request.Topics {
		w.listed += perTopic + 2*len(topic)
	}
	if w.listed > unlisted && s.watchLists.IsFull() {
		b.Refuse(t, c.busy("lists topics, for which the watches have used up their part of"))
		return
	}
	s.watchLists.Add(w.listed)
	w.feed = newFeed(s.backend.Connect(actors.Peer{Addr: c.addr, AwaitsWrites: true, LazyRoutes: true}), request, func() {
		if w.isPolled.Load() {
			_ = c.socket.SetReadDeadline(time.Now()) // It fails only on a closed socket.
		}
	})
	c.watch, w.audience = w, c.audience()
	b.Poll(t, 0)
}

// Poll acknowledges the events that the client has been sent whole. It answers
// with more of the stream once there is any, or else with nothing after wait.
func (b *Batch) Poll(t wire.Ticket, wait time.Duration) {
	c, w := b.conn, b.conn.watch
	if w == nil || w.isPolled.Load() {
		b.Refuse(t, messages.ErrFailed.With("a poll needs a watch on its connection, and the last poll's reply"))
		return
	}
	if idle := time.Duration(c.server.settings.ServerChannelMaxIdleTimeSeconds) * time.Second; idle > 0 {
		wait = min(wait, idle/2)
	}
	w.outlet.End()
	w.acknowledge()
	w.poll, w.due, w.rules = t, time.Now().Add(wait), c.rules
	w.isPolled.Store(true)
	b.answerPoll()
}

func (c *conn) awaitsEvent() bool { return c.watch != nil && c.watch.isPolled.Load() }

func (c *conn) pollIsDue() bool {
	return c.awaitsEvent() && (c.watch.hasMore() || !time.Now().Before(c.watch.due))
}

func (b *Batch) answerPoll() {
	c, w := b.conn, b.conn.watch
	if !c.pollIsDue() {
		return
	}
	if b.served == 0 {
		b.started = time.Now() // The wait for an event is no latency.
	}
	w.isPolled.Store(false)
	if w.rules != c.server.security.Access.Rules() { // The next poll is judged by the new ones.
		b.Succeed(w.poll, nil)
		return
	}
	if w.audience != c.audience() {
		b.Refuse(w.poll, messages.ErrBusy.With("the address maps have changed; watch again"))
		c.endWatch()
		return
	}
	b.flush()
	b.Hold()
	piece := w.take(c)
	if len(piece) == 0 && w.refusal != nil {
		b.Refuse(w.poll, w.refusal)
		c.endWatch()
		return
	}
	b.Succeed(w.poll, piece)
	if w.held > 0 {
		w.outlet.Begin(0, w.held)
	}
}

func (c *conn) endWatch() {
	if w := c.watch; w != nil {
		w.isPolled.Store(false)
		w.outlet.End()
		w.endEvent(c.server)
		w.session.Close()
		c.server.watchLists.Add(-w.listed)
		c.watch = nil
	}
}
