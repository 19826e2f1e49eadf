// Package stream turns a watch into bytes, for TCP and for HTTP.
package stream

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

const pieceSize = 64 << 10

// ErrNoRoom ends a stream whose next event has waited too long for memory.
var ErrNoRoom = errors.New("the event has waited too long for its turn")

// Format encodes an event: all but its routes at once, and the rest as it is asked for. So
// a large event is never in memory whole. Each part of the rest may reuse the last one's memory.
type Format func(*routing.LazyEvent) (start []byte, rest iter.Seq[[]byte])

// Stream gives one watch's events a piece at a time. An event counts against the memory for as
// long as some of it is unread. A Stream belongs to one goroutine.
type Stream struct {
	session      actors.Session
	subscription *kit.Subscription
	memory       *limits.Share
	format       Format

	arrived messages.Reply // It has been received, but not begun.
	err     error          // It has ended the stream.

	// These are about the event that is being read.
	current  *messages.Event
	unread   []byte
	nextPart func() ([]byte, bool)
	stop     func()
	held     int

	// These are about the last event that has been read whole, until it is acknowledged.
	ack  *messages.Ack
	kind messages.EventKind
}

// Open returns the stream of a watch, which starts at the first Read. The session must have
// been connected with LazyRoutes, and belongs to the stream from now on.
func Open(session actors.Session, watch *messages.Watch, memory *limits.Share, format Format) *Stream {
	subscription := kit.Subscribe(watch, session.Submit, nil) // A stop ends a watch with an error.
	return &Stream{session: session, subscription: subscription, memory: memory, format: format}
}

// Held returns how much of the memory the stream holds now.
func (s *Stream) Held() int { return s.held }

// Wait acknowledges the events that have been read whole, so call it once the client has
// taken them. It returns when there is more to read, when the time is over, or when ctx ends.
func (s *Stream) Wait(ctx context.Context, longest time.Duration) {
	if s.ack != nil {
		s.subscription.Ack(s.ack, s.kind)
		s.ack = nil
	}
	if s.hasMore() || s.err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, longest)
	defer cancel()
	reply, err := s.subscription.Next(ctx)
	s.arrived = reply
	if !errors.Is(err, ctx.Err()) {
		s.err = err
	}
}

func (s *Stream) hasMore() bool {
	return s.current != nil || s.arrived != nil || s.subscription.HasNext()
}

// Read returns the next piece, which is empty if no event is there. It may wait for memory,
// but not for a change. An error ends the stream, and comes after all that went before it.
func (s *Stream) Read(ctx context.Context) (piece []byte, err error) {
	for len(piece) < pieceSize && s.hasMore() && s.err == nil {
		if s.current == nil {
			s.beginInTurn(ctx)
		} else {
			s.memory.OnOneProcessor(func() { piece = s.appendSome(piece) })
		}
	}
	if len(piece) > 0 {
		return piece, nil
	}
	return nil, s.err
}

func (s *Stream) beginInTurn(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, limits.LongestWait)
	defer cancel()
	err := s.memory.InTurn(ctx, func() int {
		if s.arrived == nil { // This may ask for a whole state, which is why it needs the turn.
			s.arrived, s.err = s.subscription.Next(ctx)
		}
		if s.err == nil {
			s.begin(s.arrived)
		}
		s.arrived = nil
		return s.held
	})
	if err != nil || s.err != nil && errors.Is(s.err, ctx.Err()) {
		s.err = ErrNoRoom
	}
}

func (s *Stream) begin(reply messages.Reply) {
	event := &routing.LazyEvent{}
	switch reply := reply.(type) {
	case *routing.LazyEvent:
		event = reply
	case *messages.Event:
		event.Event = *reply
	default:
		s.err = messages.ErrUnsupported.With("this server has no watches")
		return
	}
	start, rest := s.format(event)
	s.current, s.unread, s.held = &event.Event, start, cap(start)+MemoryOf(event)
	s.nextPart, s.stop = iter.Pull(rest)
}

// MemoryOf returns the most that an event's routes and their encoder hold while they are being sent.
func MemoryOf(event *routing.LazyEvent) int {
	const bytesPerTopic = 96
	topics, _ := event.Count()
	return topics * bytesPerTopic
}

// appendSome goes on with the current event, until that ends or the piece is full.
func (s *Stream) appendSome(piece []byte) []byte {
	for hasPart := true; hasPart; s.unread, hasPart = s.nextPart() {
		n := min(len(s.unread), pieceSize-len(piece))
		piece, s.unread = append(piece, s.unread[:n]...), s.unread[n:]
		if len(s.unread) > 0 {
			return piece
		}
	}
	s.ack, s.kind = s.current.Ack(), s.current.Kind
	s.endEvent()
	return piece
}

func (s *Stream) endEvent() {
	if s.current != nil {
		s.stop()
		s.memory.Add(-s.held)
		s.current, s.unread, s.nextPart, s.stop, s.held = nil, nil, nil, nil, 0
	}
}

// Close ends the watch, and gives its memory back.
func (s *Stream) Close() {
	s.endEvent()
	s.session.Close()
}
