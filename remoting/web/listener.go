package web

import (
	"bufio"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

const (
	// A client gets this long for its first byte, any PROXY header and any handshake.
	preambleTimeout = 10 * time.Second
	tlsHandshake    = 0x16
)

// Listener returns a listener for an [net/http.Server] that takes TLS beside plain HTTP, with the
// name server's certificate and TLS settings. It also takes the PROXY headers of trustedProxies.
// It fails if the files that those settings name cannot be read.
func (h *Handler) Listener(inner net.Listener) (net.Listener, error) {
	rules, err := policy.Open(h.ns, policy.AllFiles, nil)
	if err != nil {
		return nil, err
	}
	return &listener{inner, rules}, nil
}

type listener struct {
	net.Listener
	policy *policy.Policy
}

// Accept reads nothing, so a silent client holds up no other, and counts against the
// HTTP server's limits from the start.
func (l *listener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	limits.LimitUnsent(socket)
	c := &conn{Conn: socket, stream: socket, remote: socket.RemoteAddr()}
	c.open = sync.OnceValue(func() error { return c.readPreamble(l.policy) })
	return c, nil
}

// conn reads what comes before HTTP when it is first used. Net/http begins with
// RemoteAddr, on the connection's own goroutine and before it sets any deadline.
type conn struct {
	net.Conn
	open   func() error
	stream net.Conn // It is the socket, or TLS over it.
	remote net.Addr
}

func (c *conn) readPreamble(rules *policy.Policy) error {
	_ = c.SetDeadline(time.Now().Add(preambleTimeout)) // It fails only on a closed socket.
	defer func() { _ = c.SetDeadline(time.Time{}) }()
	in := bufio.NewReader(c.Conn)
	c.stream = &buffered{c.Conn, in}
	err := c.readProxyHeader(in, rules.TrustedProxies())
	if err != nil {
		return err
	}
	first, err := in.Peek(1)
	config := rules.Accepting()
	if err != nil || first[0] != tlsHandshake || config == nil {
		return err
	}
	session := tls.Server(c.stream, config)
	c.stream = session
	return session.Handshake()
}

// readProxyHeader leaves the header of any other proxy to net/http, which refuses it.
func (c *conn) readProxyHeader(in *bufio.Reader, trustedProxies access.Networks) error {
	proxy := access.OriginAt(c.remote.String())
	if !proxy.IsIn(trustedProxies) {
		return nil
	}
	header, err := proxyproto.Read(in)
	if errors.Is(err, proxyproto.ErrNoProxyProtocol) {
		return nil
	}
	if err != nil {
		return err
	}
	c.remote = header.SourceAddr
	if proxy.ProxiedClient(header, trustedProxies).IsHidden {
		c.remote = &net.TCPAddr{IP: net.IPv4zero}
	}
	return nil
}

func (c *conn) RemoteAddr() net.Addr {
	_ = c.open() // The first read fails with its error.
	return c.remote
}

// ConnectionState gives net/http a request's field TLS. On a plain connection, that
// says that no handshake is complete.
func (c *conn) ConnectionState() tls.ConnectionState {
	err := c.open()
	session, isTLS := c.stream.(*tls.Conn)
	if err != nil || !isTLS {
		return tls.ConnectionState{}
	}
	return session.ConnectionState()
}

func (c *conn) Read(into []byte) (int, error) {
	err := c.open()
	if err != nil {
		return 0, err
	}
	return c.stream.Read(into)
}

func (c *conn) Write(data []byte) (int, error) {
	err := c.open()
	if err != nil {
		return 0, err
	}
	return c.stream.Write(data)
}

// buffered is a connection whose first bytes have been looked at.
type buffered struct {
	net.Conn
	in *bufio.Reader
}

func (b *buffered) Read(into []byte) (int, error) { return b.in.Read(into) }
