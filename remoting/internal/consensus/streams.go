package consensus

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// streams is Raft's StreamLayer. Its addresses are the members' ids.
type streams struct {
	group    *Group
	arrivals chan net.Conn
	closed   context.Context
	close    context.CancelFunc
}

func newStreams(g *Group) *streams {
	s := &streams{group: g, arrivals: make(chan net.Conn)}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// Serve gives Raft a connection that has been admitted, and waits until it is closed.
func (g *Group) Serve(ctx context.Context, socket net.Conn) {
	ctx, end := context.WithCancel(ctx)
	defer end()
	select {
	case g.streams.arrivals <- served{&stream{socket, end}}:
		<-ctx.Done()
	case <-ctx.Done():
	}
}

func (g *Group) open(ctx context.Context, code int64, member string, body []byte) (net.Conn, []byte, error) {
	addr := survey{others: g.config.Others()}.addrOf(member)
	if addr == "" {
		return nil, nil, fmt.Errorf("no listed server has answered as the member %s", member)
	}
	to := protocol.Addressee{Group: *g.id.Load(), Member: member}
	return g.config.Dialer.Open(ctx, addr, protocol.WriteRaft(code, to, body))
}

// Dial waits for a member for as long as this one leads. After each failure Raft would
// pause for longer, up to 10 s, and a member that is back would stay behind meanwhile.
func (s *streams) Dial(member raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	const pause = 100 * time.Millisecond
	for {
		socket, err := s.dialOnce(string(member), timeout)
		if err == nil || !s.group.leads(string(member)) {
			return socket, err
		}
		select {
		case <-time.After(pause):
		case <-s.closed.Done():
			return nil, err
		}
	}
}

func (s *streams) dialOnce(member string, timeout time.Duration) (net.Conn, error) {
	dialling, cancel := context.WithTimeout(s.closed, timeout)
	defer cancel()
	socket, _, err := s.group.open(dialling, protocol.CodeRaft, member, nil)
	if errors.Is(err, messages.ErrDenied) {
		s.group.deniedAt.Store(new(time.Now()))
	}
	if err != nil {
		return nil, err
	}
	ctx, end := context.WithCancel(s.closed)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return dialled{&stream{socket, end}}, nil
}

func (s *streams) Accept() (net.Conn, error) {
	select {
	case socket := <-s.arrivals:
		return socket, nil
	case <-s.closed.Done():
		return nil, net.ErrClosed
	}
}

func (s *streams) Close() error {
	s.close()
	return nil
}

func (s *streams) Addr() net.Addr { return memberAddr(s.group.config.Member) }

type memberAddr string

func (memberAddr) Network() string  { return "raft" }
func (a memberAddr) String() string { return string(a) }

// stream leaves closing its socket to whoever waits for end.
type stream struct {
	net.Conn
	end context.CancelFunc
}

func (s *stream) Close() error {
	s.end()
	return nil
}

// served is a stream on which Raft answers calls. It has a deadline only once the port
// closes, which Raft should take for an ordinary end.
type served struct{ *stream }

func (s served) Read(data []byte) (int, error) {
	n, err := s.Conn.Read(data)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, net.ErrClosed) {
		err = io.EOF
	}
	return n, err
}

// dialled is a stream on which Raft makes calls. It gives each the same deadline, which
// megabytes on a slow link would miss every time. So progress puts that off.
type dialled struct{ *stream }

func (d dialled) Write(data []byte) (written int, err error) {
	const piece, patience = 128 << 10, 15 * time.Second
	for part := range slices.Chunk(data, piece) {
		if len(part) == piece {
			_ = d.SetDeadline(time.Now().Add(patience)) // If the socket is closed, the write says so.
		}
		n, err := d.Conn.Write(part)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
