// Package outbound opens the connections that the server makes itself.
package outbound

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const maxReplySize = 1 << 20

// ErrUnanswered is wrapped by the error for a request that may have been carried out.
var ErrUnanswered = errors.New("no answer came")

// Dialer opens connections to peers. It resolves their names each time.
type Dialer struct {
	TLS                  func() *tls.Config // It returns nil for plain TCP.
	AccessKey, SecretKey string
	// Connected, if it is set, is called by Open when its request is about to be written.
	Connected func()
}

// Open sends the first request of a new connection. It returns the reply and
// the connection, from which it has read no further. A refusal is a [*messages.Error].
func (d *Dialer) Open(ctx context.Context, addr string, request *wire.Frame) (net.Conn, *wire.Frame, error) {
	socket, data, err := d.dial(ctx, addr, request)
	if err != nil {
		return nil, nil, err
	}
	if d.Connected != nil {
		d.Connected()
	}
	keep := context.AfterFunc(ctx, func() { _ = socket.Close() })
	reply, err := exchange(socket, data)
	if !keep() && err == nil {
		err = fmt.Errorf("%w: %w", ErrUnanswered, ctx.Err())
	}
	if err != nil {
		_ = socket.Close()
		return nil, nil, err
	}
	return socket, reply, nil
}

// SendOneWay sends a request that has no reply, on a connection of its own.
func (d *Dialer) SendOneWay(ctx context.Context, addr string, request *wire.Frame) error {
	socket, data, err := d.dial(ctx, addr, request)
	if err != nil {
		return err
	}
	closeSocket := func() { _ = socket.Close() } // What was written is sent all the same.
	defer closeSocket()
	defer context.AfterFunc(ctx, closeSocket)()
	_, err = socket.Write(data)
	session, isTLS := socket.(*tls.Conn)
	if err != nil || !isTLS {
		return err
	}
	// We wait for the broker to close. To close with its session tickets unread would reset the
	// connection, and could lose the frame. Also, TLS 1.3 tells only now of a refused certificate.
	_ = session.CloseWrite() // If the connection has failed, the read says why.
	if tcp, ok := session.NetConn().(*net.TCPConn); ok {
		_ = tcp.CloseWrite()
	}
	if _, err := io.Copy(io.Discard, session); ctx.Err() == nil {
		return err
	}
	return nil
}

// dial returns a new connection, and the request's bytes.
func (d *Dialer) dial(ctx context.Context, addr string, request *wire.Frame) (net.Conn, []byte, error) {
	if d.AccessKey != "" {
		request.Sign(d.AccessKey, d.SecretKey)
	}
	data, err := request.Append(nil)
	if err != nil {
		return nil, nil, err
	}
	dial := (&net.Dialer{}).DialContext
	if config := d.TLS(); config != nil {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	socket, err := dial(ctx, "tcp", addr)
	return socket, data, err
}

func exchange(socket net.Conn, request []byte) (*wire.Frame, error) {
	_, _ = socket.Write(request) // If the peer has hung up, its reply may say why.
	reply, err := wire.ReadFrame(socket, maxReplySize)
	switch {
	case errors.Is(err, net.ErrClosed):
		return nil, fmt.Errorf("%w in time", ErrUnanswered)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrUnanswered, err)
	case reply.Code != 0:
		return nil, messages.Code(reply.Code).With(reply.Remark)
	}
	return reply, nil
}
