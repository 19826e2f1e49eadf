package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var (
	errSlow  = errors.New("timed out")
	errUnfit = errors.New("the server is stopping, or refused a watch")
)

// link is one connection. A failure of any kind ends it, and every request on it.
type link struct {
	addr    string
	timeout time.Duration
	ctx     context.Context // Its cause says why the link ended.
	fail    context.CancelCauseFunc
	ended   chan struct{} // Closed once no further reply will be delivered.
	calls   chan *call

	lastOpaque atomic.Int64
	proven     atomic.Bool // The server has answered on it.
}

// call is one request in flight.
type call struct {
	opaque  int64
	data    []byte
	timeout time.Duration
	reply   chan *wire.Frame
	// The timer outlives a caller that gives up. Otherwise callers with short
	// deadlines would stay on a silent server for ever.
	timer *time.Timer
}

func (c *Client) newLink(addr string) *link {
	l := &link{addr: addr, timeout: c.config.Timeout, ended: make(chan struct{}), calls: make(chan *call)}
	l.ctx, l.fail = context.WithCancelCause(c.closed)
	writes, replies := make(chan net.Buffers), make(chan *wire.Frame)
	c.goroutines.Go(func() { l.match(writes, replies) })
	c.goroutines.Go(func() {
		socket, err := l.dial(c.config.TLS)
		if err != nil {
			l.fail(err)
			return
		}
		var pumps sync.WaitGroup
		pumps.Go(func() { writeRequests(l.ctx, socket, writes) })
		pumps.Go(func() { l.fail(readReplies(l.ctx, socket, replies)) })
		<-l.ctx.Done()
		if secured, ok := socket.(*tls.Conn); ok {
			socket = secured.NetConn() // Closing TLS would wait for the server.
		}
		_ = socket.Close()
		pumps.Wait()
	})
	return l
}

func (l *link) dial(config *tls.Config) (net.Conn, error) {
	if config != nil {
		return (&tls.Dialer{Config: config}).DialContext(l.ctx, "tcp", wire.DialAddress(l.addr))
	}
	return (&net.Dialer{}).DialContext(l.ctx, "tcp", wire.DialAddress(l.addr))
}

// deservesRetry reports whether the link ended as an idle or restarted server
// ends it, so that a new connection to the same server is worth trying.
func (l *link) deservesRetry() bool {
	cause := context.Cause(l.ctx)
	return l.proven.Load() && !errors.Is(cause, errSlow) && !errors.Is(cause, errUnfit)
}

func (l *link) exchange(ctx context.Context, frame *wire.Frame) (*wire.Frame, error) {
	return l.exchangeWithin(ctx, frame, l.timeout)
}

func (l *link) exchangeWithin(ctx context.Context, frame *wire.Frame, timeout time.Duration) (*wire.Frame, error) {
	frame.Opaque = l.lastOpaque.Add(1) & math.MaxInt32
	data, err := frame.Append(nil)
	if err != nil {
		return nil, err
	}
	pending := &call{opaque: frame.Opaque, data: data, timeout: timeout, reply: make(chan *wire.Frame, 1)}
	select {
	case l.calls <- pending:
	case <-l.ended:
	}
	select {
	case reply := <-pending.reply:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-l.ended:
		if len(pending.reply) > 0 { // A server may answer and then hang up.
			return <-pending.reply, nil
		}
		return nil, context.Cause(l.ctx)
	}
}

// match owns the calls in flight. Requests that queue up during one write share
// the next.
func (l *link) match(writes chan<- net.Buffers, replies <-chan *wire.Frame) {
	defer close(l.ended)
	inFlight := map[int64]*call{}
	var queued net.Buffers
	for {
		writer := writes
		if len(queued) == 0 {
			writer = nil
		}
		select {
		case c := <-l.calls:
			c.timer = time.AfterFunc(c.timeout, func() { l.fail(fmt.Errorf("%w after %v", errSlow, c.timeout)) })
			inFlight[c.opaque], queued = c, append(queued, c.data)
		case writer <- queued:
			queued = nil
		case reply := <-replies:
			if c, ok := inFlight[reply.Opaque]; ok {
				delete(inFlight, c.opaque)
				c.timer.Stop()
				l.proven.Store(true)
				c.reply <- reply
			}
		case <-l.ctx.Done():
			for _, c := range inFlight {
				c.timer.Stop()
			}
			return
		}
	}
}
