package client

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const maxReplySize = 256 << 20

var (
	errTimedOut = errors.New("timed out")
	errUnusable = errors.New("the client has left this server")
)

// connection carries requests to one server, which it dials at the first request. A failure of any kind ends the
// connection, and every request on it.
type connection struct {
	addr  string
	ctx   context.Context // Its cause says why the connection has failed.
	fail  context.CancelCauseFunc
	calls chan *call
	// ended is closed once no further reply will be delivered, and the Client has its next connection.
	ended chan struct{}

	lastOpaque    atomic.Int64
	unanswered    atomic.Int64              // It counts the calls in flight.
	firstReply    atomic.Pointer[time.Time] // It is nil until the server has answered.
	serverVersion atomic.Int64              // It is the release of RocketMQ that the replies name.
}

// call is one request in flight.
type call struct {
	opaque  int64
	data    []byte
	timeout time.Duration
	reply   chan *wire.Frame
	// The timer goes on when a caller gives up. Otherwise callers with short deadlines would stay on a silent
	// server for ever.
	timer *time.Timer
}

func newConnection(ctx context.Context, addr string) *connection {
	c := &connection{addr: addr, calls: make(chan *call), ended: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(ctx)
	return c
}

// deservesRetry reports whether the connection ended as an idle or restarted server ends it, so that a new
// connection to the same server is worth trying.
func (c *connection) deservesRetry() bool {
	cause := context.Cause(c.ctx)
	return c.firstReply.Load() != nil && !errors.Is(cause, errTimedOut) && !errors.Is(cause, errUnusable)
}

// exchange sends a request and waits for its reply. If none comes within timeout, the whole connection fails.
func (c *connection) exchange(ctx context.Context, frame *wire.Frame, timeout time.Duration) (*wire.Frame, error) {
	frame.Opaque = c.lastOpaque.Add(1) & math.MaxInt32
	data, err := frame.Append(nil)
	if err != nil {
		return nil, err
	}
	pending := &call{opaque: frame.Opaque, data: data, timeout: timeout, reply: make(chan *wire.Frame, 1)}
	select {
	case c.calls <- pending:
	case <-c.ended:
	}
	select {
	case reply := <-pending.reply:
		return reply, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.ended:
		if len(pending.reply) > 0 { // A server may answer and then hang up.
			return <-pending.reply, nil
		}
		return nil, context.Cause(c.ctx)
	}
}

// serve owns the calls in flight, and gives each its reply. Requests that queue up during one write share the next.
// It returns when the connection has failed and its socket is closed.
func (c *connection) serve(config Config) {
	writes, replies := make(chan net.Buffers), make(chan *wire.Frame)
	var socket sync.WaitGroup
	defer socket.Wait()
	connect := sync.OnceFunc(func() {
		socket.Go(func() { c.runSocket(config, writes, replies) })
	})
	inFlight := map[int64]*call{}
	var queued net.Buffers
	for {
		writer := writes
		if len(queued) == 0 {
			writer = nil
		}
		select {
		case next := <-c.calls:
			connect()
			next.timer = time.AfterFunc(next.timeout, func() {
				c.fail(fmt.Errorf("%w after %v", errTimedOut, next.timeout))
			})
			inFlight[next.opaque] = next
			c.unanswered.Add(1)
			queued = append(queued, next.data)
		case writer <- queued:
			queued = nil
		case reply := <-replies:
			if answered, ok := inFlight[reply.Opaque]; ok {
				delete(inFlight, answered.opaque)
				c.unanswered.Add(-1)
				answered.timer.Stop()
				if c.firstReply.Load() == nil {
					c.serverVersion.Store(reply.Version)
					c.firstReply.Store(new(time.Now()))
				}
				answered.reply <- reply
			}
		case <-c.ctx.Done():
			for _, unanswered := range inFlight {
				unanswered.timer.Stop()
			}
			return
		}
	}
}

// runSocket dials, and then moves bytes in both directions until the connection fails.
func (c *connection) runSocket(config Config, writes <-chan net.Buffers, replies chan<- *wire.Frame) {
	dial := (&net.Dialer{}).DialContext
	if config.TLS != nil {
		dial = (&tls.Dialer{Config: config.TLS}).DialContext
	}
	socket, err := dial(c.ctx, "tcp", wire.DialAddress(c.addr))
	if err != nil {
		c.fail(err)
		return
	}
	maxSize := cmp.Or(config.MaxReplyBytes, maxReplySize)
	var directions sync.WaitGroup
	directions.Go(func() { c.writeRequests(socket, writes) })
	directions.Go(func() { c.fail(c.readReplies(socket, maxSize, replies)) })
	<-c.ctx.Done()
	plain := socket
	if secured, ok := socket.(*tls.Conn); ok {
		plain = secured.NetConn() // Closing TLS would wait for the server.
	}
	// A reset tells our server not to carry out the commands that it has yet to read. A close would not.
	if tcp, ok := plain.(*net.TCPConn); ok && c.unanswered.Load() > 0 {
		_ = tcp.SetLinger(0)
	}
	_ = plain.Close()
	directions.Wait()
}

// writeRequests leaves a failure for readReplies to report, since the server may have said why it hung up.
func (c *connection) writeRequests(socket net.Conn, writes <-chan net.Buffers) {
	for {
		select {
		case requests := <-writes:
			if _, err := requests.WriteTo(socket); err != nil {
				return
			}
		case <-c.ctx.Done():
			return
		}
	}
}

// readReplies always returns an error. It ignores the server's own requests, such as its notices to a broker.
func (c *connection) readReplies(socket net.Conn, maxSize int, replies chan<- *wire.Frame) error {
	in := bufio.NewReader(socket)
	for {
		frame, err := wire.ReadFrame(in, maxSize)
		if errors.Is(err, io.EOF) {
			return errors.New("the server closed the connection")
		}
		if err != nil {
			return err
		}
		if frame.Flag&wire.FlagReply == 0 {
			continue
		}
		select {
		case replies <- frame:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
}
