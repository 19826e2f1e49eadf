package transport

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

func TestADirectSocketBehavesLikeAnyConnection(t *testing.T) {
	nettest.TestConn(t, func() (near, far net.Conn, stop func(), err error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, nil, nil, err
		}
		defer listener.Close()
		if near, err = net.Dial("tcp", listener.Addr().String()); err != nil {
			return nil, nil, nil, err
		}
		if far, err = listener.Accept(); err != nil {
			return nil, nil, nil, err
		}
		return direct(near), direct(far), func() { _, _ = near.Close(), far.Close() }, nil
	})
}
