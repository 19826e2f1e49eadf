package main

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

const (
	replyTimeout = 5 * time.Minute // Java can take a minute over a fleet that joins at once.
	longestTurn  = time.Hour       // It bounds every loop that goes on beside other work.
)

// conn is the load generator's connection. Reading a reply allocates nothing.
type conn struct {
	net.Conn
	in          *bufio.Reader
	stopClosing func() bool
}

// dial returns a connection that closes when ctx ends.
func dial(ctx context.Context, addr string, bufferSize int) (*conn, error) {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return nil, err
	}
	return &conn{socket, bufio.NewReaderSize(socket, bufferSize), context.AfterFunc(ctx, func() { _ = socket.Close() })}, nil
}

func (c *conn) close() {
	c.stopClosing()
	_ = c.Close()
}

// Write gives the server replyTimeout to take a request and to answer it.
func (c *conn) Write(request []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(replyTimeout)) // If the socket is closed, the write says so.
	return c.Conn.Write(request)
}

// dialMany returns what must be closed, also after an error.
func dialMany(ctx context.Context, addr string, count, bufferSize int) (conns []*conn, err error) {
	for range count {
		c, err := dial(ctx, addr, bufferSize)
		if err != nil {
			return conns, err
		}
		conns = append(conns, c)
	}
	return conns, nil
}

func closeAll(conns []*conn) {
	for _, c := range conns {
		c.close()
	}
}

// reply's body is valid until the connection's next read.
type reply struct {
	opaque int
	body   []byte
}

// The response codes that a workload may expect.
const (
	codeBusy    = 2
	codeNoTopic = 17
)

type refusal struct {
	code   int
	header string
}

func (r refusal) Error() string { return fmt.Sprintf("the server answered %.300q", r.header) }

func isRefusal(err error, code int) bool {
	r, ok := errors.AsType[refusal](err)
	return ok && r.code == code
}

// read fails for a reply that is not a success.
func (c *conn) read() (reply, error) {
	data, err := c.in.Peek(4)
	if err == nil {
		data, err = c.in.Peek(4 + int(binary.BigEndian.Uint32(data)))
	}
	if err != nil {
		return reply{}, err
	}
	_, _ = c.in.Discard(len(data)) // They are buffered.
	bodyAt := 8 + int(binary.BigEndian.Uint32(data[4:])&0xffffff)
	if bodyAt > len(data) {
		return reply{}, fmt.Errorf("the server answered %.300q", data)
	}
	if code := number(data[8:bodyAt], `"code":`); code != 0 {
		return reply{}, refusal{code, string(data[8:bodyAt])}
	}
	return reply{number(data[8:bodyAt], `"opaque":`), data[bodyAt:]}, nil
}

// hasReply reports whether read would not wait.
func (c *conn) hasReply() bool {
	data, _ := c.in.Peek(c.in.Buffered())
	return len(data) >= 4 && len(data) >= 4+int(binary.BigEndian.Uint32(data))
}

func (c *conn) exchange(request []byte) (reply, error) {
	if _, err := c.Write(request); err != nil {
		return reply{}, err
	}
	return c.read()
}

// timed records how long an exchange takes.
func (c *conn) timed(request []byte, waits latencies) error {
	start := time.Now()
	_, err := c.exchange(request)
	waits.record(time.Since(start))
	return err
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// number returns the digits after key, or -1.
func number(header []byte, key string) (n int) {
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
