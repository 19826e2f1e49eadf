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
	// gRPC does not tell a message's length before it has it all. So a connection that
	// has brought this much since its last batch is read on only in its turn.
	readOutOfTurn = 64 << 10
	// A turn ends with the batch, or after this long, so that a slow system blocks nobody.
	longestTurn = time.Second
)

// door applies the limits to connections. protoactor makes the listener itself, so
// gRPC's handshake is the first sight of one.
type door struct {
	credentials.TransportCredentials
	closing  context.Context
	most     int64
	requests *limits.Share
	turn     chan struct{}
	log      *zap.Logger
	open     atomic.Int64
}

func (d *door) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if open := d.open.Add(1); d.most > 0 && open > d.most {
		d.open.Add(-1)
		err := fmt.Errorf("it has maxGatewayConnections (%d) already", d.most)
		d.log.Warn("the gateway refused a connection", zap.Stringer("address", socket.RemoteAddr()), zap.Error(err))
		return nil, nil, err
	}
	stop := context.AfterFunc(d.closing, func() { _ = socket.Close() }) // gRPC would wait for a silent one.
	c := &connection{Conn: socket, door: d, uncount: sync.OnceFunc(func() {
		stop()
		d.open.Add(-1)
	})}
	return c, c, nil
}

// connection is also its own AuthInfo, by which its streams find it.
type connection struct {
	net.Conn
	door    *door
	uncount func()
	brought atomic.Int64 // Since its last batch, or the start of its last turn.
	hasTurn atomic.Bool
}

func (*connection) AuthType() string { return "insecure" }

func (c *connection) Read(into []byte) (int, error) {
	if c.brought.Load() > readOutOfTurn && !c.hasTurn.Load() {
		c.door.turn <- struct{}{}
		_ = c.door.requests.AwaitRoom(c.door.closing)     // After a close, the read fails.
		if c.hasTurn.Store(true); c.brought.Load() == 0 { // The batch was whole already.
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
	if c.brought.Store(0); c.hasTurn.Swap(false) {
		<-c.door.turn
	}
}

func (c *connection) Close() error {
	c.uncount()
	c.endTurn()
	return c.Conn.Close()
}
