package manual_test

import (
	"context"
	"net"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

const (
	patience   = time.Minute
	brokerAddr = "127.0.0.1:10911"
)

func newSystem(t *testing.T) *actor.ActorSystem {
	system := actor.NewActorSystem()
	t.Cleanup(system.Shutdown)
	return system
}

func spawn(t *testing.T, system *actor.ActorSystem, config actors.Config) *actors.NameServer {
	t.Helper()
	ns, err := actors.Spawn(system.Root, config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ns.Stop(context.Background())) })
	return ns
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	return listener
}

func serve(t *testing.T, listener net.Listener, ns *actors.NameServer) *remoting.Server {
	t.Helper()
	server, err := remoting.Serve(listener, ns, nil)
	require.NoError(t, err)
	t.Cleanup(server.Close)
	return server
}

func broker() *messages.RegisterBroker {
	return &messages.RegisterBroker{
		Cluster: "c", Group: "broker-a", Addr: brokerAddr, Timeout: time.Hour,
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
			{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: messages.PermRead | messages.PermWrite},
		},
	}
}

func addBroker(t *testing.T, ns *actors.NameServer) {
	t.Helper()
	_, err := ns.RegisterBroker(t.Context(), broker())
	require.NoError(t, err)
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 5*time.Millisecond, what)
}

func receive[T any](t *testing.T, values <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-values:
	case <-time.After(patience):
		require.FailNow(t, "nothing has arrived")
	}
	return value
}
