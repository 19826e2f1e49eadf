package kit

import (
	"context"
	"errors"

	"github.com/actor-namesrv/namesrv/messages"
)

// Subscription is the subscriber's end of one watch. It queues the events, and sends the
// requests that keep them coming. The methods of the API, TCP, HTTP and the gateway's
// client all follow a watch through one. It belongs to one goroutine.
type Subscription struct {
	submit  func(messages.Request, func(messages.Reply))
	replies chan messages.Reply
	stopped <-chan struct{}

	// stateRequest is the Watch, or the Ack of an EventLagged. Either is answered with a
	// whole state, which may be large, so it is not sent until Next is called.
	stateRequest messages.Request
}

// Subscribe prepares a watch, which the first call of Next starts. submit is that of a
// session. stopped, which may be nil, is closed once no reply can come any more.
func Subscribe(
	watch *messages.Watch, submit func(messages.Request, func(messages.Reply)), stopped <-chan struct{},
) *Subscription {
	// After a full window can come an EventLagged and an error. A remote subscriber also
	// gets the reply to a keep-alive, and the error that its connection is lost.
	const capacity = messages.WatchWindow + 4
	return &Subscription{submit, make(chan messages.Reply, capacity), stopped, watch}
}

// Deliver queues a reply. Any goroutine may call it, and it never blocks: only a server
// that ignores the window can fill the queue.
func (s *Subscription) Deliver(reply messages.Reply) {
	select {
	case s.replies <- reply:
	default:
	}
}

// HasNext reports whether Next will return without waiting for a change.
func (s *Subscription) HasNext() bool { return s.stateRequest != nil || len(s.replies) > 0 }

// Next returns the next reply, which is usually an event. A refusal, which ends the watch,
// is returned as the error. After an error of ctx, Next may be called again.
func (s *Subscription) Next(ctx context.Context) (messages.Reply, error) {
	if s.stateRequest != nil {
		s.submit(s.stateRequest, s.Deliver)
		s.stateRequest = nil
	}
	return Await(ctx, s.replies, s.stopped)
}

// Ack acknowledges an event and all before it, once the subscriber has dealt with them.
func (s *Subscription) Ack(ack *messages.Ack, kind messages.EventKind) {
	if kind == messages.EventLagged {
		s.stateRequest = ack
	} else {
		s.submit(ack, s.Deliver)
	}
}

// Yield passes an event to a loop's body and then acknowledges it. It reports whether the
// loop goes on.
func (s *Subscription) Yield(event *messages.Event, yield func(*messages.Event) bool) bool {
	ack, kind := event.Ack(), event.Kind // The body may change the event.
	if !yield(event) {
		return false
	}
	s.Ack(ack, kind)
	return true
}

// Await returns the next of the replies, or a refusal as the error.
func Await(ctx context.Context, replies <-chan messages.Reply, stopped <-chan struct{}) (messages.Reply, error) {
	select {
	case reply := <-replies:
		return ResultOf(reply)
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-stopped:
	}
	if len(replies) > 0 { // A write that was carried out must not be reported as refused.
		return ResultOf(<-replies)
	}
	return nil, messages.ErrStopped
}

// ResultOf returns a refusal as the error, and any other reply as it is.
func ResultOf(reply messages.Reply) (messages.Reply, error) {
	refusal, isRefusal := reply.(*messages.Error)
	switch {
	case !isRefusal:
		return reply, nil
	case errors.Is(refusal, messages.ErrStopped):
		return nil, messages.ErrStopped // Callers may compare with ==.
	}
	return nil, refusal
}
