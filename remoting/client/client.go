package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// DefaultTimeout is the default of [Config.Timeout], as in RocketMQ's clients.
const DefaultTimeout = 3 * time.Second

var (
	// ErrUnavailable is wrapped by the error of a request that no server
	// answered. A write may still have taken effect.
	ErrUnavailable = errors.New("no server answered")
	// ErrConflict is wrapped by an error of a [Registration] whose id another
	// broker claims too. The error has the other's address.
	ErrConflict = errors.New("two brokers claim one id")
	// ErrClosed is returned by a [Client] that has been closed.
	ErrClosed = errors.New("the client is closed")
)

// Config configures [New]. The zero Config is plain TCP without signatures.
type Config struct {
	// Timeout is how long one server gets to connect and answer before the next
	// is tried. Zero is [DefaultTimeout].
	Timeout time.Duration
	// TLS, if set, is used for every connection.
	TLS *tls.Config
	// AccessKey and SecretKey, if set, sign every request.
	AccessKey, SecretKey string
	// MaxReplyBytes is the largest reply. A server that sends more counts as failed. Zero is 256 MiB.
	MaxReplyBytes int
	// Kind is not for hosts: leave it empty. namesrv's own peers and commands set it, so that a server can
	// tell them apart.
	Kind messages.ClientKind
}

// Client sends requests to one of a list of name servers, or of a controller's
// nodes. Its methods are those of [messages.API]. It is safe for concurrent use,
// and concurrent requests share one connection.
//
// It stays with a server until that fails or is too slow, and then repeats the
// request on the next. A server's refusal is a [*messages.Error]. That is final,
// unless another server is left to try and this one is stopping, is not ready for
// lookups yet, or is not the controller's leader.
//
// So a client with several of a controller's nodes finds the leader, and follows
// it. If none of them leads, it goes on trying for [Config.Timeout], which covers an
// election, and then fails with [messages.ErrNotLeader]. It dials only the listed
// addresses, so list every node. A [messages.ControllerHeartbeat] counts only on
// one node and one connection, so send those through a Client for each node.
//
// Each Watch has a connection of its own, and skips Java's servers, which
// have no watches.
//
// A write goes to one server. To write to all, use a Client for each. A KV write
// has a fencing token, so our server never lets a late copy of it undo a newer write.
// A broker registered through a Client is removed when its connection closes;
// [Register] keeps one registered everywhere.
type Client struct {
	messages.API
	config    Config
	addresses []string

	closed     context.Context
	close      context.CancelFunc
	current    atomic.Pointer[connection] // Only run replaces it.
	goroutines sync.WaitGroup
}

// New returns a client for a list such as "a:9876;b:9876". It connects at its
// first request.
func New(list string, config Config) (*Client, error) {
	addresses, err := SplitAddresses(list)
	if err != nil {
		return nil, err
	}
	if (config.AccessKey == "") != (config.SecretKey == "") {
		return nil, errors.New("an access key and a secret key must be given together")
	}
	if config.Timeout <= 0 {
		config.Timeout = DefaultTimeout
	}
	return newClient(addresses, config), nil
}

func newClient(addresses []string, config Config) *Client {
	c := &Client{config: config, addresses: addresses}
	c.API = c.ask
	c.closed, c.close = context.WithCancel(context.Background())
	c.current.Store(newConnection(c.closed, addresses[0]))
	c.goroutines.Go(c.run)
	return c
}

// SplitAddresses checks a list of host:port, separated by semicolons or commas,
// and returns its items. Use it to make a [Client] for each server.
func SplitAddresses(list string) ([]string, error) {
	addresses := strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ',' || unicode.IsSpace(r) })
	if len(addresses) == 0 {
		return nil, errors.New("no name server address is given")
	}
	for _, addr := range addresses {
		host, port, err := net.SplitHostPort(wire.DialAddress(addr))
		number, badPort := strconv.ParseUint(port, 10, 16)
		isPort := badPort == nil && number > 0
		isHost := host != "" && !strings.Contains(host, "/")
		if err != nil || !isHost || !isPort {
			return nil, fmt.Errorf("the name server address %q must be host:port", addr)
		}
	}
	return addresses, nil
}

// Close fails the requests in flight and closes the connection.
func (c *Client) Close() {
	c.close()
	c.goroutines.Wait()
}

// run serves one connection after another until the client is closed. It alone decides which server is next, so
// that many requests which fail together move on by one server, and not by one each.
func (c *Client) run() {
	for server := 0; ; {
		conn := c.current.Load()
		conn.serve(c.config)
		if c.closed.Err() != nil {
			close(conn.ended)
			return
		}
		if !conn.deservesRetry() {
			server = (server + 1) % len(c.addresses)
		}
		c.current.Store(newConnection(c.closed, c.addresses[server]))
		close(conn.ended)
	}
}

// connection returns a connection that has not failed yet.
func (c *Client) connection(ctx context.Context) (*connection, error) {
	for {
		conn := c.current.Load()
		switch {
		case c.closed.Err() != nil:
			return nil, ErrClosed
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case conn.ctx.Err() == nil:
			return conn, nil
		}
		<-conn.ended // This waits only for the socket to be closed.
	}
}

// sign adds what the frame says of its sender.
func (c *Client) sign(frame *wire.Frame) {
	frame.Fields.AddIfSet(protocol.KindField, string(c.config.Kind))
	if c.config.AccessKey != "" {
		frame.Sign(c.config.AccessKey, c.config.SecretKey)
	}
}
