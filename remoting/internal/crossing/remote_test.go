//go:build !race

// Each start of protoactor's remote replaces gRPC's global logger, so a second one in a process is a data race.
// Under the detector, the hosted gateway's ways remain.

package crossing

import (
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

func TestRemoteSystemsGetWhatMethodsGet(t *testing.T) {
	checkWays(t, []way{
		{"Dial", gateways, func(t *testing.T, s *server) messages.API {
			return gateway.Dial(startRemote(t), listenForRemotes(t, s))
		}},
		{"a remote actor", gateways, func(t *testing.T, s *server) messages.API {
			return asActor(t, startRemote(t), gateway.PID(listenForRemotes(t, s)), encoder(t))
		}},
	})
}

func startRemote(t *testing.T) *actor.ActorSystem {
	system := newSystem(t)
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0))
	endpoint.Start()
	t.Cleanup(func() { endpoint.Shutdown(false) })
	return system
}

func listenForRemotes(t *testing.T, s *server) string {
	g, err := gateway.Listen("127.0.0.1:0", s.NameServer, nil)
	require.NoError(t, err)
	t.Cleanup(g.Close)
	return g.Addr()
}
