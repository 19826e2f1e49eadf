package load

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAnInterruptionEndsTheWaitForASilentServer(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	c, err := dial(ctx, listener.Addr().String(), largeBuffer)
	require.NoError(t, err)
	interrupt()
	_, err = c.exchange(clusterInfoFrame())
	require.ErrorIs(t, err, net.ErrClosed)
}
