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
	// brought this much since its last batch is read on only in its turn.
	readOutOfTurn = 64 << 10
	// A turn ends with the batch, or after this long, so that a slow system blocks nobody.
	longestTurn = time.Second
)

// admission applies the limits to connections. protoactor makes the listener itself, so gRPC's
// handshake is the first that we see of one.
type admission struct {
	credentials.TransportCredentials
	closing     context.Context
	connections *limits.Connections
	requests    *limits.Share
	log         *zap.Logger
}

func (a *admission) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if !a.connections.Admit() {
		err := fmt.Errorf("it has maxGatewayConnections (%d) already", a.connections.Count())
		a.log.Warn("the gateway refused a connection", zap.Stringer("address", socket.RemoteAddr()), zap.Error(err))
		return nil, nil, err
	}
	stop := context.AfterFunc(a.closing, func() { _ = socket.Close() }) // gRPC would wait for a silent one.
	c := &connection{Conn: socket, admission: a, leave: sync.OnceFunc(func() {
		stop()
		a.connections.Leave()
	})}
	return c, c, nil
}

// connection is also its own AuthInfo, by which its streams find it.
type connection struct {
	net.Conn
	admission *admission
	leave     func()

	brought atomic.Int64 // It counts the bytes since the last batch, or since the last turn ended.
	hasTurn atomic.Bool
}

func (*connection) AuthType() string { return "insecure" }

func (c *connection) Read(into []byte) (int, error) {
	if c.brought.Load() > readOutOfTurn && !c.hasTurn.Load() {
		if err := c.beginTurn(); err != nil {
			return 0, err
		}
	}
	n, err := c.Conn.Read(into)
	c.brought.Add(int64(n))
	return n, err
}

func (c *connection) beginTurn() error {
	if err := c.admission.requests.BeginTurn(c.admission.closing); err != nil {
		return err
	}
	c.hasTurn.Store(true)
	if c.brought.Load() == 0 { // The batch has turned out to be whole while we waited.
		c.endTurn()
	} else {
		time.AfterFunc(longestTurn, c.endTurn)
	}
	return nil
}

func (c *connection) endTurn() {
	c.brought.Store(0)
	if c.hasTurn.Swap(false) {
		c.admission.requests.EndTurn()
	}
}

func (c *connection) Close() error {
	c.leave()
	c.endTurn()
	return c.Conn.Close()
}
