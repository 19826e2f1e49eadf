package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/resume"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A server that has gone silent is noticed after this, plus the timeout.
const pollWait = 5 * time.Second

func (c *Client) follow(ctx context.Context, f *messages.Follow) (messages.Reply, error) {
	if c.closed.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.closed, func() { cancel(ErrClosed) })()
	own := newClient(c.addresses, c.config) // A connection carries one watch.
	defer own.Close()
	return resume.Follow(ctx, f, func(yield func(*messages.Event) bool) error { return own.watchAny(ctx, f.Watch, yield) })
}

// watchAny watches the first server that will start a watch, until that ends. Its
// error is a final refusal only if every server has refused.
func (c *Client) watchAny(ctx context.Context, request *messages.Watch, yield func(*messages.Event) bool) error {
	var failures []string
	var refusals []error
	for range c.addresses {
		l, err := c.currentLink(ctx)
		if err != nil {
			return err
		}
		hasStarted := false
		err = c.watchOn(ctx, l, request, l.timeout, func(e *messages.Event) bool {
			hasStarted = true
			return yield(e)
		})
		if l.fail(errUnfit); hasStarted || ctx.Err() != nil {
			return err
		}
		if _, isRefusal := errors.AsType[*messages.Error](err); isRefusal {
			refusals = append(refusals, err)
		}
		if errors.Is(err, errSlow) {
			err = fmt.Errorf("%w (Java's server 4.9 never answers a watch)", err)
		}
		failures = append(failures, l.addr+": "+err.Error())
	}
	if len(refusals) < len(failures) {
		return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(failures, "; "))
	}
	for _, refusal := range refusals { // One of ours says more than Java's.
		if !errors.Is(refusal, messages.ErrUnsupported) {
			return refusal
		}
	}
	return messages.ErrUnsupported.With("no listed server offers watches on this port; Java's does not")
}

// watchOn returns nil once yield has returned false.
func (c *Client) watchOn(ctx context.Context, l *link, request *messages.Watch, startTimeout time.Duration, yield func(*messages.Event) bool) error {
	in := &eventStream{ask: func(frame *wire.Frame) (*wire.Frame, error) {
		c.sign(frame)
		if frame.Code == protocol.CodePoll {
			return l.exchangeWithin(ctx, frame, l.timeout+pollWait)
		}
		return l.exchangeWithin(ctx, frame, startTimeout)
	}}
	if err := in.fill(protocol.WriteWatch(request)); err != nil {
		return err
	}
	for {
		event, err := protocol.ReadEvent(in)
		if err != nil || !yield(event) {
			return err
		}
	}
}

// eventStream polls only when all that has arrived has been read, so a poll can
// stand for the acknowledgement of that.
type eventStream struct {
	ask    func(*wire.Frame) (*wire.Frame, error)
	unread []byte
}

func (s *eventStream) Read(into []byte) (int, error) {
	for len(s.unread) == 0 {
		if err := s.fill(protocol.WritePoll(pollWait)); err != nil {
			return 0, err
		}
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *eventStream) fill(request *wire.Frame) error {
	reply, err := s.ask(request)
	if err != nil {
		return err
	}
	if reply.Code != 0 {
		return messages.Code(reply.Code).With(reply.Remark)
	}
	s.unread = reply.Body
	return nil
}
