//go:build !race

// Each start of protoactor's remote replaces gRPC's global logger, so a second one in a process is a
// data race. The command's tests run the gateway under the detector.

package embed

import (
	"fmt"
	"net"
	"testing"

	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

func TestTheGatewayIsServedAndClientsAreListed(t *testing.T) {
	system := newSystem(t)
	remote.NewRemote(system, remote.Configure("127.0.0.1", 0)).Start()
	settings := onLoopback()
	settings.GatewayAddress = "127.0.0.1:0"
	s := start(t, Config{Settings: settings})

	require.NoError(t, connect(t, s.Addr, nil).PutKV(t.Context(), "n", "k", "v"))
	value, err := gateway.Dial(system, s.GatewayAddr).GetKV(t.Context(), "n", "k")
	require.NoError(t, err)
	require.Equal(t, "v", value)
	clients, err := s.NameServer.ListClients(t.Context(), messages.Page{Limit: 10})
	require.NoError(t, err)
	require.Len(t, clients.Clients, 1)
}

func TestAClosedServerStartsAgainOnTheSamePorts(t *testing.T) {
	settings := withController(t)
	settings.GatewayAddress = at(freePort(t))
	for i := range 5 {
		s := start(t, Config{Settings: settings})
		c := connect(t, s.Addr, nil)
		require.NoError(t, c.PutKV(t.Context(), "n", fmt.Sprint(i), "v"))
		values, err := c.ListKV(t.Context(), "n")
		require.NoError(t, err)
		require.Len(t, values, i+1)
		s.Close()
		require.NoError(t, receive(t, s.Err()))
	}
}

func TestAGatewayThatCannotListenLeavesNothingBehind(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	settings := withController(t)
	settings.GatewayAddress = taken.Addr().String()
	running := goleak.IgnoreCurrent()
	_, err = Start(Config{Settings: settings})
	require.ErrorContains(t, err, "or change gatewayAddress")
	require.NoError(t, goleak.Find(running))
	settings.GatewayAddress = ""
	start(t, Config{Settings: settings})
}
