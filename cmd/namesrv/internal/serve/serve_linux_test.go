package serve

import (
	"bufio"
	"io"
	"net"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// breakListener makes the next accept on one of this process's ports fail.
func breakListener(t *testing.T, address string) {
	want, err := net.ResolveTCPAddr("tcp", address)
	require.NoError(t, err)
	for descriptor := range 1024 {
		name, _ := syscall.Getsockname(descriptor) // Most descriptors are no socket.
		if bound, ok := name.(*syscall.SockaddrInet4); ok && bound.Port == want.Port {
			require.NoError(t, syscall.Shutdown(descriptor, syscall.SHUT_RD))
			return
		}
	}
	require.FailNow(t, "nothing listens on "+address)
}

func TestTheCommandFailsIfItsListenerDies(t *testing.T) {
	output, toOutput := io.Pipe()
	root := Root("test")
	root.SilenceUsage = true
	root.SetOut(toOutput)
	root.SetErr(io.Discard)
	root.SetArgs([]string{
		"--bindAddress=127.0.0.1", "--listenPort=0", "--kvConfigPath", filepath.Join(t.TempDir(), "kvConfig.json"),
	})
	exited := make(chan error, 1)
	go func() {
		exited <- root.Execute()
		_ = toOutput.Close()
	}()
	line, err := bufio.NewReader(output).ReadString('\n')
	require.NoError(t, err)
	_, address, _ := strings.Cut(strings.TrimSpace(line), "address ")

	breakListener(t, address)
	require.ErrorContains(t, <-exited, "the listener for listenPort, on "+address+", has died")
}
