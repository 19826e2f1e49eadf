// Package client is a Go client for RocketMQ's name server protocol. It works
// with this server and with Java's.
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
	ErrUnavailable = errors.New("no name server answered")
	// ErrClosed is returned by a [Client] that has been closed.
	ErrClosed = errors.New("the client is closed")
)

// Config configures [New]. The zero Config is plain TCP without signatures.
type Config struct {
	// Timeout is how long one server gets to connect and answer before the next
	// is tried.
	Timeout time.Duration
	// TLS, if set, is used for every connection.
	TLS *tls.Config
	// AccessKey and SecretKey, if set, sign every request.
	AccessKey, SecretKey string
}

// Client sends requests to one of a list of name servers, and is safe for
// concurrent use; concurrent requests share one connection. It stays with a
// server until that fails or is too slow, and then repeats the request on the
// next. A server's refusal is a [*messages.Error], and is final unless it is
// [messages.ErrStopped] and another server is left to try.
//
// Each Watch has a connection of its own, and passes over Java's servers, which
// have no watches.
//
// Name servers do not share their state. To write to all, use a Client for each.
// A broker registered through a Client is removed when its connection closes;
// [Register] keeps one registered everywhere.
type Client struct {
	messages.API
	config    Config
	addresses []string

	closed     context.Context
	close      context.CancelFunc
	links      chan *link      // The owner offers the current link here,
	wanted     chan chan *link // and makes a new one when asked here.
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
	c := &Client{config: config, addresses: addresses, links: make(chan *link), wanted: make(chan chan *link)}
	c.API = c.ask
	c.closed, c.close = context.WithCancel(context.Background())
	c.goroutines.Go(c.ownLinks)
	return c
}

// SplitAddresses checks a list of host:port, separated by semicolons or commas,
// and returns its items.
func SplitAddresses(list string) ([]string, error) {
	addresses := strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ',' || unicode.IsSpace(r) })
	if len(addresses) == 0 {
		return nil, errors.New("no name server address is given")
	}
	for _, addr := range addresses {
		host, port, err := net.SplitHostPort(wire.DialAddress(addr))
		if n, badPort := strconv.ParseUint(port, 10, 16); err != nil || badPort != nil || n == 0 || host == "" || strings.Contains(host, "/") {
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

// ownLinks alone decides which server is current, so that many requests which
// fail together move on by one server and not by one each.
func (c *Client) ownLinks() {
	var current *link
	for next := 0; ; {
		offer, wanted, failed := c.links, c.wanted, (<-chan struct{})(nil)
		if current == nil {
			offer = nil
		} else {
			wanted, failed = nil, current.ctx.Done()
		}
		select {
		case <-c.closed.Done():
			return
		case first := <-wanted:
			current = c.newLink(c.addresses[next])
			first <- current
		case offer <- current:
		case <-failed:
			if !current.deservesRetry() {
				next = (next + 1) % len(c.addresses)
			}
			current = nil
		}
	}
}

func (c *Client) currentLink(ctx context.Context) (*link, error) {
	first := make(chan *link, 1)
	for {
		select {
		case l := <-c.links:
			if l.ctx.Err() == nil {
				return l, nil
			}
		case c.wanted <- first:
			return <-first, nil
		case <-c.closed.Done():
			return nil, ErrClosed
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (c *Client) ask(ctx context.Context, request messages.Request) (messages.Reply, error) {
	if f, ok := request.(*messages.Follow); ok && f != nil {
		return c.follow(ctx, f)
	}
	frame, entry, err := protocol.WriteRequest(request)
	if err != nil {
		return nil, err
	}
	c.sign(frame)
	var failures []string
	for tries, spare := len(c.addresses), 1; tries > 0; tries-- {
		l, err := c.currentLink(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := l.exchange(ctx, frame)
		switch {
		case err == nil:
			answer, err := entry.ReadReply(reply)
			if tries == 1 || !errors.Is(err, messages.ErrStopped) {
				return answer, err
			}
			l.fail(errUnfit)
			failures = append(failures, l.addr+": "+err.Error())
			continue
		case errors.Is(err, wire.ErrHeaderTooLong):
			return nil, err
		case c.closed.Err() != nil:
			return nil, ErrClosed
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case l.deservesRetry() && spare > 0:
			spare, tries = spare-1, tries+1
			continue
		}
		failures = append(failures, l.addr+": "+err.Error())
	}
	return nil, fmt.Errorf("%w: %s", ErrUnavailable, strings.Join(failures, "; "))
}

func (c *Client) sign(frame *wire.Frame) {
	if c.config.AccessKey != "" {
		frame.Sign(c.config.AccessKey, c.config.SecretKey)
	}
}
