package gateway

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

const (
	// gRPC does not tell a message's length before it has all of it. So a connection that has
	// brought this much since its last batch is read further only in its turn.
	readOutOfTurn = 64 << 10
	// A turn ends with the batch, or after this long, so that a slow system blocks nobody.
	longestTurn = time.Second
)

// port is the gRPC server's side of a gateway that has its own port. It is also that server's
// credentials, because gRPC's handshake is where a connection can be tied to its streams.
type port struct {
	*shared
	credentials.TransportCredentials
	address, systemID string
	connections       *limits.Connections
	readers           sync.WaitGroup
}

func (p *port) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	address := socket.RemoteAddr().String()
	if !p.connections.Admit() {
		err := fmt.Errorf("it has maxGatewayConnections (%d) already", p.connections.Count())
		p.log.Warn("the gateway refused a connection", zap.String("address", address), zap.Error(err))
		return nil, nil, err
	}
	stop := context.AfterFunc(p.closing, func() { _ = socket.Close() }) // gRPC would wait for a silent one.
	c := &connection{Conn: socket, port: p, peer: address, inFlight: limits.NewShare(maxInFlightOfConnection)}
	c.leave = sync.OnceFunc(func() {
		stop()
		p.connections.Leave()
	})
	return c, c, nil
}

// connection comes from another system. It is also its own AuthInfo, by which its streams find it.
type connection struct {
	net.Conn
	*port
	peer     string
	inFlight *limits.Share // It counts requests, not bytes.
	leave    func()

	brought atomic.Int64 // It counts the bytes since the last batch, or since the last turn ended.
	hasTurn atomic.Bool
}

func (*connection) AuthType() string { return "insecure" }

func (c *connection) Read(into []byte) (int, error) {
	if c.brought.Load() > readOutOfTurn && !c.hasTurn.Load() {
		if err := c.requests.BeginTurn(c.closing); err != nil {
			return 0, err
		}
		c.hasTurn.Store(true)
		if c.brought.Load() == 0 { // The batch has turned out to be whole while we waited.
			c.endTurn()
		} else {
			time.AfterFunc(longestTurn, c.endTurn)
		}
	}
	n, err := c.Conn.Read(into)
	c.brought.Add(int64(n))
	return n, err
}

func (c *connection) endTurn() {
	c.brought.Store(0)
	if c.hasTurn.Swap(false) {
		c.requests.EndTurn()
	}
}

func (c *connection) Close() error {
	c.leave()
	c.endTurn()
	return c.Conn.Close()
}
