package embed

import (
	"net"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// breakListener makes every accept fail from now on.
func breakListener(t *testing.T, listener net.Listener) {
	socket, err := listener.(*net.TCPListener).SyscallConn()
	require.NoError(t, err)
	require.NoError(t, socket.Control(func(descriptor uintptr) {
		require.NoError(t, syscall.Shutdown(int(descriptor), syscall.SHUT_RD))
	}))
}

func TestErrNamesAListenerThatHasDied(t *testing.T) {
	for name, listenerOf := range map[string]func(listeners) net.Listener{
		"listenPort":     func(l listeners) net.Listener { return l.clients },
		"the controller": func(l listeners) net.Listener { return l.controller },
		"httpAddress":    func(l listeners) net.Listener { return l.http },
		"gatewayAddress": func(l listeners) net.Listener { return l.gateway },
	} {
		settings := withController(t)
		settings.GatewayAddress = "127.0.0.1:0"
		settings.EnableShutdownGracefully, settings.ShutdownWaitTimeSeconds = true, 3600 // A failure skips it.
		s := start(t, Config{Settings: settings})
		listener := listenerOf(s.listeners)
		breakListener(t, listener)
		require.ErrorContains(t, receive(t, s.Err()), name+", on "+listener.Addr().String())
		if name != "httpAddress" {
			require.False(t, reportsReady(t, s))
		}
		s.Close()
	}
}
