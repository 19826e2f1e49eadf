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

// pollWait is how long a server may hold a poll. One that has gone silent is noticed after this plus the timeout.
const pollWait = 5 * time.Second

func (c *Client) follow(ctx context.Context, f *messages.Follow) (messages.Reply, error) {
	if c.closed.Err() != nil {
		return nil, ErrClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.closed, func() { cancel(ErrClosed) })()
	own := newClient(c.addresses, c.config) // A connection carries one watch, so each needs a client of its own.
	defer own.Close()
	return resume.Follow(ctx, f, func(yield func(*messages.Event) bool) error {
		return own.watchAny(ctx, f.Watch, yield)
	})
}

// watchAny watches the first server that will start a watch, until that ends. Its
// error is a final refusal only if every server has refused.
func (c *Client) watchAny(ctx context.Context, request *messages.Watch, yield func(*messages.Event) bool) error {
	var failures []string
	var refusals []error
	for range c.addresses {
		conn, err := c.connection(ctx)
		if err != nil {
			return err
		}
		hasStarted := false
		err = c.watchOn(ctx, conn, request, c.config.Timeout, func(e *messages.Event) bool {
			hasStarted = true
			return yield(e)
		})
		conn.fail(errUnusable) // The next attempt goes to the next server.
		if hasStarted || ctx.Err() != nil {
			return err
		}
		if _, isRefusal := errors.AsType[*messages.Error](err); isRefusal {
			refusals = append(refusals, err)
		}
		if errors.Is(err, errTimedOut) {
			err = fmt.Errorf("%w (Java's server 4.9 never answers a watch)", err)
		}
		failures = append(failures, conn.addr+": "+err.Error())
	}
	if len(refusals) < len(failures) {
		return fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(failures, "; "))
	}
	for _, refusal := range refusals { // Our servers say why they refuse, and Java's only lacks watches.
		if !errors.Is(refusal, messages.ErrUnsupported) {
			return refusal
		}
	}
	return messages.ErrUnsupported.With("no listed server offers watches on this port; Java's does not")
}

// watchOn runs a watch on one connection, which fails if the server does not start it within startTimeout. It
// returns nil once yield has returned false.
func (c *Client) watchOn(
	ctx context.Context, conn *connection, request *messages.Watch, startTimeout time.Duration,
	yield func(*messages.Event) bool,
) error {
	in := &eventStream{ask: func(frame *wire.Frame) (*wire.Frame, error) {
		c.sign(frame)
		if frame.Code == protocol.CodePoll {
			return conn.exchange(ctx, frame, c.config.Timeout+pollWait)
		}
		return conn.exchange(ctx, frame, startTimeout)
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

// eventStream reads the bodies of a watch's replies as one stream. The server takes a poll as the acknowledgement
// of all that it has sent, so the stream polls only when all of that has been read.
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
