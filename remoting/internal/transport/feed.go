package transport

import (
	"context"
	"iter"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

const (
	pieceSize = 64 << 10
	// What a routing.LazyEvent and its records hold for a topic, at most.
	bytesPerTopic = 96
)

// feed turns a watch's events into a stream, a piece at a time. An event counts
// against the replies' share for as long as some of it is unsent.
type feed struct {
	session  actors.Session
	replies  chan messages.Reply
	respond  func(messages.Reply)
	audience *addresses.Audience
	// It is answered with a whole state, so it is submitted only once there is room.
	forState messages.Request
	refusal  *messages.Error // It has ended the stream.

	// The event that is being sent.
	current *messages.Event
	unsent  []byte
	next    func() ([]byte, bool)
	stop    func()
	held    int

	sentWhole *messages.Ack // Nil once it has been passed on.
	hasLagged bool          // By that event.
}

// newFeed calls arrived, which must not block, after each event.
func newFeed(session actors.Session, request *messages.Watch, arrived func()) feed {
	replies := make(chan messages.Reply, messages.WatchWindow+2) // Then EventLagged and ErrStopped.
	return feed{session: session, replies: replies, forState: request, respond: func(reply messages.Reply) {
		replies <- reply
		arrived()
	}}
}

func (f *feed) hasMore() bool {
	return f.current != nil || f.forState != nil || f.refusal != nil || len(f.replies) > 0
}

func (f *feed) acknowledge() {
	switch {
	case f.sentWhole == nil:
	case f.hasLagged:
		f.forState = f.sentWhole
	default:
		f.session.Submit(f.sentWhole, f.respond)
	}
	f.sentWhole = nil
}

// take returns the next piece, without waiting for further events.
func (f *feed) take(c *conn) (piece []byte) {
	for len(piece) < pieceSize && f.hasMore() && f.refusal == nil {
		if f.current == nil {
			f.beginEvent(c)
		} else {
			piece = f.appendSome(piece, c.server)
		}
	}
	return piece
}

func (f *feed) beginEvent(c *conn) {
	ctx, cancel := context.WithTimeout(c.server.closed, limits.LongestWait)
	defer cancel()
	if c.server.replies.InTurn(ctx, func() int {
		if f.forState != nil {
			f.session.Submit(f.forState, f.respond)
			f.forState = nil
		}
		select {
		case reply := <-f.replies:
			f.prepare(reply)
		case <-ctx.Done():
		}
		return f.held
	}) != nil || f.current == nil && f.refusal == nil {
		f.refusal = c.busy(waitedInVain)
	}
}

func (f *feed) prepare(reply messages.Reply) {
	lazy := &routing.LazyEvent{}
	switch reply := reply.(type) {
	case *routing.LazyEvent:
		lazy = reply
	case *messages.Event:
		lazy.Event = *reply
	case *messages.Error:
		f.refusal = reply
		return
	default:
		f.refusal = messages.ErrUnsupported.With("this server has no watches")
		return
	}
	f.audience.Rewrite(&lazy.Event)
	topics, _ := lazy.Count()
	f.current, f.unsent = &lazy.Event, protocol.EventStart(&lazy.Event)
	f.next, f.stop = iter.Pull(protocol.EventRest(f.audience.Routes(lazy.EachRoute())))
	f.held = cap(f.unsent) + topics*bytesPerTopic
}

// appendSome goes on with the current event. All feeds take one processor between them.
func (f *feed) appendSome(piece []byte, s *Server) []byte {
	s.encoding <- struct{}{}
	defer func() { <-s.encoding }()
	for hasRecord := true; hasRecord; f.unsent, hasRecord = f.next() {
		n := min(len(f.unsent), pieceSize-len(piece))
		if piece, f.unsent = append(piece, f.unsent[:n]...), f.unsent[n:]; len(f.unsent) > 0 {
			return piece
		}
	}
	f.sentWhole, f.hasLagged = f.current.Ack(), f.current.Kind == messages.EventLagged
	f.endEvent(s)
	return piece
}

func (f *feed) endEvent(s *Server) {
	if f.current != nil {
		f.stop()
		s.replies.Add(-f.held)
		f.current, f.unsent, f.next, f.stop, f.held = nil, nil, nil, nil, 0
	}
}
