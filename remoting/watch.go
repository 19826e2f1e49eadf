package remoting

import (
	"context"
	"errors"
	"iter"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/stream"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// watch is a connection's watch. The client takes its stream by polls, which a goroutine of the
// watch answers, so that the connection goes on reading while a poll waits for an event.
type watch struct {
	conn     *transport.Conn
	policy   *policy.Policy
	stream   *stream.Stream
	audience *addresses.Audience
	outlet   limits.Outlet // It drops a client that stops polling in the middle of an event.

	polls       chan poll
	takesNoPoll atomic.Bool // A poll is unanswered, or the stream has ended.
	end         context.CancelCauseFunc
	ended       chan struct{}
}

type poll struct {
	wait    time.Duration
	rules   *access.Rules // They have allowed the poll.
	respond func(messages.Reply)
	// audience returns the one that the caller would have now.
	audience func() *addresses.Audience
}

// piece answers a poll with the next bytes of the stream.
type piece struct {
	messages.Done
	data []byte
}

func appendPiece(out []byte, t wire.Ticket, reply messages.Reply) []byte {
	if refusal, ok := reply.(*messages.Error); ok {
		return t.AppendError(out, refusal)
	}
	p, _ := reply.(*piece) // A poll gets nothing else.
	return t.AppendSuccess(out, p.data)
}

// startWatch starts a watch in place of the connection's last, and answers with the start of its stream.
func (c *caller) startWatch(b *transport.Batch, f *wire.Frame) {
	const alwaysAllowed = 512 // A list of so few bytes is never refused.
	request, refusal := protocol.ReadWatch(f)
	if refusal != nil {
		b.Refuse(f.Ticket(), refusal)
		return
	}
	b.AwaitSubmitted()
	c.endWatch(errors.New("another watch has taken this one's place"))

	memory, listBytes := c.server.transport.Limits, sizeOfList(request)
	if listBytes > alwaysAllowed && memory.WatchLists.IsFull() {
		b.Refuse(f.Ticket(), c.conn.Busy("lists topics, for which the watches have used up their part of"))
		return
	}
	memory.WatchLists.Add(listBytes)

	ctx, end := context.WithCancelCause(context.Background())
	w := &watch{
		conn: c.conn, policy: c.server.policy, audience: c.audience(),
		polls: make(chan poll, 1), end: end, ended: make(chan struct{}),
	}
	c.conn.InitOutlet(&w.outlet)
	session := c.server.backend.Connect(actors.Peer{Addr: c.conn.Addr, AwaitsWrites: true, LazyRoutes: true})
	w.stream = stream.Open(session, request, memory.Replies, w.format)
	c.watch = w
	c.poll(b, f.Ticket(), 0)
	go func() {
		defer close(w.ended)
		defer memory.WatchLists.Add(-listBytes)
		w.run(ctx)
	}()
}

// sizeOfList returns about how much memory a watch's topics take. Each name is kept twice.
func sizeOfList(request *messages.Watch) int {
	const perTopic = 48
	size := 2 * len(request.Namespace)
	for _, topic := range request.Topics {
		size += perTopic + 2*len(topic)
	}
	return size
}

func (c *caller) pollWatch(b *transport.Batch, f *wire.Frame) {
	if wait, refusal := protocol.ReadPoll(f); refusal != nil {
		b.Refuse(f.Ticket(), refusal)
	} else {
		c.poll(b, f.Ticket(), wait)
	}
}

// poll acknowledges the events that the client has been sent whole. It answers with more of the
// stream once there is any, or else with nothing after wait.
func (c *caller) poll(b *transport.Batch, t wire.Ticket, wait time.Duration) {
	if c.watch == nil || c.watch.takesNoPoll.Swap(true) {
		b.Refuse(t, messages.ErrFailed.With("a poll needs a watch on its connection, and the last poll's reply"))
		return
	}
	if idle := c.server.transport.Settings.ServerChannelMaxIdleTimeSeconds; idle > 0 {
		wait = min(wait, time.Duration(idle)*time.Second/2)
	}
	isBroker := c.isBroker()
	audience := func() *addresses.Audience {
		if isBroker {
			return nil
		}
		return c.server.policy.Addresses().For(c.ownPort, c.conn.Origin.IP)
	}
	if respond := b.ReplyLater(t, appendPiece); respond != nil {
		c.watch.polls <- poll{wait, c.rules, respond, audience}
	}
}

// endWatch returns once the watch's memory is free. An unanswered poll is refused with the cause.
func (c *caller) endWatch(cause error) {
	if c.watch != nil {
		c.watch.end(cause)
		<-c.watch.ended
		c.watch = nil
	}
}

func (w *watch) run(ctx context.Context) {
	defer w.stream.Close()
	for {
		p, isPolled := w.awaitPoll(ctx)
		w.outlet.End()
		if !isPolled {
			return
		}
		data, refusal := w.answer(ctx, p)
		if refusal != nil {
			p.respond(refusal)
			return
		}
		if held := w.stream.Held(); held > 0 {
			w.outlet.Begin(0, held)
		}
		w.takesNoPoll.Store(false)
		p.respond(&piece{data: data})
	}
}

// awaitPoll returns a poll that has come even if ctx has ended, since each must be answered.
func (w *watch) awaitPoll(ctx context.Context) (poll, bool) {
	select {
	case p := <-w.polls:
		return p, true
	case <-ctx.Done():
	}
	if len(w.polls) > 0 {
		return <-w.polls, true
	}
	return poll{}, false
}

func (w *watch) answer(ctx context.Context, p poll) ([]byte, *messages.Error) {
	w.stream.Wait(ctx, p.wait)
	switch {
	case ctx.Err() != nil:
		return nil, messages.ErrFailed.With(context.Cause(ctx).Error())
	case p.rules != w.policy.Rules(): // The next poll is judged by the new ones.
		return nil, nil
	case p.audience() != w.audience:
		return nil, messages.ErrBusy.With("the address maps have changed; watch again")
	}
	data, err := w.stream.Read(ctx)
	refusal, isRefusal := errors.AsType[*messages.Error](err)
	switch {
	case err == nil || isRefusal:
		return data, refusal
	case ctx.Err() != nil:
		return nil, messages.ErrFailed.With(context.Cause(ctx).Error())
	}
	return nil, w.conn.Busy(transport.WaitedTooLong)
}

func (w *watch) format(event *routing.LazyEvent) ([]byte, iter.Seq[[]byte]) {
	w.audience.Rewrite(&event.Event)
	return protocol.EventStart(&event.Event), protocol.EventRest(w.audience.Routes(event.EachRoute()))
}
