package gateway

import (
	"fmt"
	"net"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"google.golang.org/grpc/credentials"
)

// connectionLimit applies maxGatewayConnections. protoactor makes the listener
// itself, so gRPC's handshake is the first sight of a connection.
type connectionLimit struct {
	credentials.TransportCredentials
	most int64
	log  *zap.Logger
	open atomic.Int64
}

func (l *connectionLimit) ServerHandshake(socket net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if open := l.open.Add(1); l.most > 0 && open > l.most {
		l.open.Add(-1)
		err := fmt.Errorf("it has maxGatewayConnections (%d) already", l.most)
		l.log.Warn("the gateway refused a connection", zap.Stringer("address", socket.RemoteAddr()), zap.Error(err))
		return nil, nil, err
	}
	return l.TransportCredentials.ServerHandshake(countedConn{socket, sync.OnceFunc(func() { l.open.Add(-1) })})
}

type countedConn struct {
	net.Conn
	uncount func()
}

func (c countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}
