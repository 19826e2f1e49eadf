package cluster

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

// streams is Raft's StreamLayer, over the server's own port. Its addresses are the members' ids.
type streams struct {
	member   *member
	arrivals chan net.Conn
	closed   context.Context
	close    context.CancelFunc
}

func newStreams(m *member) *streams {
	s := &streams{member: m, arrivals: make(chan net.Conn)}
	s.closed, s.close = context.WithCancel(context.Background())
	return s
}

// Serve gives Raft a connection that has been admitted, and waits until it is to be closed.
func (g *Group) Serve(ctx context.Context, socket net.Conn) {
	v := g.view.Load()
	if v.member == nil {
		return
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(v.connected, end)()
	select {
	case v.member.streams.arrivals <- served{&stream{socket, end}}:
		<-ctx.Done()
	case <-ctx.Done():
	}
}

// call sends the first request of a connection to a member.
func (v *groupView) call(code int64, id string, body []byte, deadline time.Time) (net.Conn, []byte, error) {
	addr := v.survey.addrOf(id)
	if addr == "" {
		return nil, nil, fmt.Errorf("no listed server has answered as the member %s", id)
	}
	ctx, cancel := context.WithDeadline(v.connected, deadline)
	defer cancel()
	to := protocol.Addressee{Group: v.survey.adopted, Member: id, Name: v.member.name}
	socket, reply, err := v.member.dialer.Open(ctx, addr, protocol.WriteRaft(code, to, body))
	if err != nil {
		return nil, nil, err
	}
	return socket, reply.Body, nil
}

// Dial waits for a member for as long as this one leads. After each failure Raft would
// pause for longer, up to 10 s, and a member that is back would stay behind meanwhile. A candidate
// tries for a moment too, since a new member takes that long to find out which group it is in.
func (s *streams) Dial(address raft.ServerAddress, timeout time.Duration) (net.Conn, error) {
	const pause = 50 * time.Millisecond
	for began := time.Now(); ; {
		v, id := s.member.group.view.Load(), string(address)
		socket, _, err := v.call(protocol.CodeRaft, id, nil, time.Now().Add(timeout))
		if err == nil {
			ctx, end := context.WithCancel(v.connected)
			context.AfterFunc(ctx, func() { _ = socket.Close() })
			return dialled{&stream{socket, end}}, nil
		}
		if errors.Is(err, messages.ErrDenied) {
			s.member.group.self.Offer(&dialDenied{})
		}
		leadsIt := v.survey.leader == v.survey.self && v.survey.isMember(id)
		if !leadsIt && time.Since(began) > electionTimeout/2 {
			return nil, err
		}
		select {
		case <-time.After(pause):
		case <-s.closed.Done():
			return nil, err
		}
	}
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

func (s *streams) Addr() net.Addr { return memberAddr(s.member.memberID) }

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
