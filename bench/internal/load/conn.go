package load

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"time"
)

// replyTimeout is long because Java can take a minute to register a fleet that joins at once.
const replyTimeout = 5 * time.Minute

// A reply must fit into its connection's read buffer.
const (
	smallBuffer       = 4 << 10
	largeBuffer       = 256 << 10
	clusterInfoBuffer = 16 << 20
)

// The response codes that a workload may expect.
const (
	codeBusy    = 2
	codeNoTopic = 17
)

// conn is a connection to the server under load. It stands in for the product's client, which
// would take more processor time than the server does: reading a reply here allocates nothing.
type conn struct {
	net.Conn
	in          *bufio.Reader
	stopClosing func() bool
}

// reply is a successful answer. Its body is valid until the connection's next read.
type reply struct {
	opaque int
	body   []byte
}

// refusal is an answer with any code other than success.
type refusal struct {
	code   int
	header string
}

func (r refusal) Error() string { return fmt.Sprintf("the server answered %.300q", r.header) }

func isRefusal(err error, code int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.code == code
}

// dial returns a connection that closes when ctx ends.
func dial(ctx context.Context, addr string, bufferSize int) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	stopClosing := context.AfterFunc(ctx, func() { _ = socket.Close() })
	return &conn{socket, bufio.NewReaderSize(socket, bufferSize), stopClosing}, nil
}

// dialMany opens count connections, or none.
func dialMany(ctx context.Context, addr string, count, bufferSize int) (conns []*conn, err error) {
	for range count {
		c, err := dial(ctx, addr, bufferSize)
		if err != nil {
			closeAll(conns)
			return nil, err
		}
		conns = append(conns, c)
	}
	return conns, nil
}

// askOnce sends one request on a connection of its own.
func askOnce(ctx context.Context, addr string, request []byte, bufferSize int) (reply, error) {
	c, err := dial(ctx, addr, bufferSize)
	if err != nil {
		return reply{}, err
	}
	defer c.close()
	return c.exchange(request)
}

func (c *conn) close() {
	c.stopClosing()
	_ = c.Close()
}

func closeAll(conns []*conn) {
	for _, c := range conns {
		c.close()
	}
}

// Write gives the server replyTimeout to take a request and to answer it.
func (c *conn) Write(request []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(replyTimeout)) // If the socket is closed, the write says so.
	return c.Conn.Write(request)
}

// read waits for the next reply. It returns a refusal as an error.
func (c *conn) read() (reply, error) {
	data, err := c.in.Peek(4)
	if err == nil {
		data, err = c.in.Peek(4 + int(binary.BigEndian.Uint32(data)))
	}
	if err != nil {
		return reply{}, err
	}
	_, _ = c.in.Discard(len(data)) // This cannot fail, because the bytes are buffered.
	bodyAt := 8 + int(binary.BigEndian.Uint32(data[4:])&0xffffff)
	if bodyAt > len(data) {
		return reply{}, fmt.Errorf("the server answered %.300q", data)
	}
	header := data[8:bodyAt]
	code := numberAfter(header, `"code":`)
	if code != 0 {
		return reply{}, refusal{code, string(header)}
	}
	return reply{numberAfter(header, `"opaque":`), data[bodyAt:]}, nil
}

// hasReply reports whether read would return without waiting.
func (c *conn) hasReply() bool {
	data, _ := c.in.Peek(c.in.Buffered())
	return len(data) >= 4 && len(data) >= 4+int(binary.BigEndian.Uint32(data))
}

// exchange sends a request and waits for its reply.
func (c *conn) exchange(request []byte) (reply, error) {
	if _, err := c.Write(request); err != nil {
		return reply{}, err
	}
	return c.read()
}

// timeExchange records how long an exchange takes.
func (c *conn) timeExchange(request []byte, latencies Latencies) error {
	start := time.Now()
	_, err := c.exchange(request)
	latencies.record(time.Since(start))
	return err
}

// repeatUntil repeats a request until isDone accepts the answer or returns an error.
func (c *conn) repeatUntil(ctx context.Context, request []byte, isDone func(reply, error) (bool, error)) error {
	return Until(ctx, "a route to change", func() (bool, error) { return isDone(c.exchange(request)) })
}

// numberAfter returns the number that follows key in a JSON header, or -1 if the key is missing.
func numberAfter(header []byte, key string) (n int) {
	at := bytes.Index(header, []byte(key))
	if at < 0 {
		return -1
	}
	for _, c := range header[at+len(key):] {
		if c-'0' > 9 {
			break
		}
		n = 10*n + int(c-'0')
	}
	return n
}
