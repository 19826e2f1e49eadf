package limits

import (
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTheKernelTakesLittleThatAClientHasNotAskedFor(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	client, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	defer client.Close()
	require.NoError(t, client.(*net.TCPConn).SetReadBuffer(writeChunk))
	socket, err := listener.Accept()
	require.NoError(t, err)
	defer socket.Close()

	LimitUnsent(socket)
	require.NoError(t, socket.SetWriteDeadline(time.Now().Add(100*time.Millisecond)))
	taken, err := socket.Write(make([]byte, 16<<20))
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
	require.Less(t, taken, 6*writeChunk)
}
