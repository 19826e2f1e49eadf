package transport

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"syscall"
	"time"

	"github.com/pires/go-proxyproto"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// The first bytes tell the protocols apart: maxFrameBytes keeps a frame's first
// byte below all of these.
const (
	tlsHandshake = 0x16
	proxyV1      = "PROXY "
	proxyV2      = "\r\n\r\n\x00\r\nQUIT\n"

	proxyV1MaxSize    = 107
	proxyV2PrefixSize = 16
)

// readPreamble reads what may come before the frames: a PROXY header, then TLS.
func (c *Conn) readPreamble() error {
	if err := c.readProxyHeader(); err != nil {
		return err
	}
	if err := c.need(1); err != nil {
		return err
	}
	switch isTLS := c.in.Unread()[0] == tlsHandshake; {
	case isTLS && c.server.TLS() != nil:
		return c.startTLS()
	case isTLS:
		c.refuse(refusedTLS, errors.New("it speaks TLS, and tls.server.mode is disabled"))
		return errCutOff
	case c.server.Settings.TLSServerMode == "enforcing":
		c.refuse(refusedTLS, errors.New("it does not speak TLS, and tls.server.mode is enforcing"))
		return errCutOff
	}
	return nil
}

// need reads until n bytes are unread.
func (c *Conn) need(n int) error {
	for len(c.in.Unread()) < n {
		if c.in.IsTooSlow() {
			return c.Busy(cameSlowly)
		}
		if !c.in.MakeRoom(n) {
			if busy := c.awaitRoom(); busy != nil {
				return busy
			}
		}
		if err := c.fill(func() bool { return false }); err != nil {
			return err
		}
	}
	return nil
}

// startsWith reads no more bytes than it needs to tell.
func (c *Conn) startsWith(prefix string) (bool, error) {
	for i := range len(prefix) {
		if err := c.need(i + 1); err != nil || c.in.Unread()[i] != prefix[i] {
			return false, err
		}
	}
	return true, nil
}

// gatherProxyHeader returns the size of the PROXY header, or 0 without one. The
// library needs it whole: it refuses one that arrives in pieces.
func (c *Conn) gatherProxyHeader() (int, error) {
	if found, err := c.startsWith(proxyV1); found || err != nil {
		size := len(proxyV1)
		for ; err == nil && size < proxyV1MaxSize && c.in.Unread()[size-1] != '\n'; size++ {
			err = c.need(size + 1)
		}
		return size, err
	}
	if found, err := c.startsWith(proxyV2); !found {
		return 0, err
	}
	if err := c.need(proxyV2PrefixSize); err != nil {
		return 0, err
	}
	size := proxyV2PrefixSize + int(binary.BigEndian.Uint16(c.in.Unread()[proxyV2PrefixSize-2:]))
	return size, c.need(size)
}

func (c *Conn) readProxyHeader() error {
	size, err := c.gatherProxyHeader()
	if size == 0 || err != nil {
		return err
	}
	header, err := proxyproto.Read(bufio.NewReaderSize(bytes.NewReader(c.in.Unread()[:size]), size))
	if err != nil {
		c.refuse(refusedMalformed, err)
		return errCutOff
	}
	c.consume(size)
	c.Origin = c.Origin.ProxiedClient(header, c.server.TrustedProxies)
	if !c.Origin.IsHidden {
		c.Addr = header.SourceAddr.String()
	}
	return nil
}

func (c *Conn) startTLS() error {
	session := tls.Server(&replayed{c.stream, bytes.Clone(c.in.Unread())}, c.server.TLS())
	c.in.Release()
	c.setReadDeadline(time.Time{})
	ctx, cancel := context.WithTimeout(c.server.closing, limits.StallTimeout(c.server.Settings))
	defer cancel()
	err := session.HandshakeContext(ctx)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) && !c.server.isClosing() {
		c.refuse(refusedTLS, fmt.Errorf("the handshake failed: %w", err))
	}
	c.stream = session
	return err
}

// replayed is a connection whose first bytes have been read already.
type replayed struct {
	net.Conn
	first []byte
}

func (r *replayed) Read(p []byte) (int, error) {
	if len(r.first) == 0 {
		r.first = nil
		return r.Conn.Read(p)
	}
	n := copy(p, r.first)
	r.first = r.first[n:]
	return n, nil
}
