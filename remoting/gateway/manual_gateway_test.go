//go:build !race

// These tests use the gateway as docs/embedding.md shows it. They are not with the
// manual's other tests, because each start of protoactor's remote is a data race.

package gateway_test

import (
	"context"
	"net"
	"strconv"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

func spawnWithBroker(t *testing.T, system *actor.ActorSystem) *actors.NameServer {
	ns, err := actors.Spawn(system.Root, actors.Config{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, ns.Stop(context.Background())) })
	_, err = ns.RegisterBroker(t.Context(), &messages.RegisterBroker{
		Cluster: "c", Group: "broker-a", Addr: "127.0.0.1:10911",
		Topics: []messages.TopicConfig{
			{Name: "orders", ReadQueues: 4, WriteQueues: 4, Perm: 6},
			{Name: "payments", ReadQueues: 4, WriteQueues: 4, Perm: 6},
		},
	})
	require.NoError(t, err)
	return ns
}

func newRemoteSystem(t *testing.T, options ...remote.ConfigOption) *actor.ActorSystem {
	system := actor.NewActorSystem()
	endpoint := remote.NewRemote(system, remote.Configure("127.0.0.1", 0, options...))
	endpoint.Start()
	t.Cleanup(func() { endpoint.Shutdown(false) })
	return system
}

func TestAnotherProcessDialsAGatewayOnTheHostsOwnRemote(t *testing.T) {
	ctx, host := t.Context(), newRemoteSystem(t)
	_, err := host.Root.SpawnNamed(gateway.Props(spawnWithBroker(t, host), nil), "namesrv")
	require.NoError(t, err)

	system := actor.NewActorSystem()
	defer func() { remote.GetRemote(system).Shutdown(false) }()
	remote.NewRemote(system, remote.Configure("127.0.0.1", 0)).Start()
	route, err := gateway.Dial(system, host.Address()).GetRoute(ctx, "orders")
	require.NoError(t, err)
	require.Equal(t, "broker-a", route.Groups[0].Name)

	_, err = gateway.DialPID(system, actor.NewPID(host.Address(), "another")).GetRoute(ctx, "orders")
	require.ErrorIs(t, err, gateway.ErrUnavailable)
}

func TestAnActorOfAnotherProcessEncodesAndDecodes(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	g, err := gateway.Serve(listener, spawnWithBroker(t, actor.NewActorSystem()), nil)
	require.NoError(t, err)
	defer g.Close()

	system := newRemoteSystem(t, remote.WithServerOptions(grpc.MaxRecvMsgSize(64<<20)))
	values := make(chan *wrapperspb.BytesValue, 1)
	request, err := gateway.Encode(&messages.GetRoute{Topic: "orders"})
	require.NoError(t, err)
	system.Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			header := map[string]string{gateway.MaxBytesHeader: strconv.Itoa(64 << 20)}
			envelope := &actor.MessageEnvelope{Header: header, Message: request, Sender: ctx.Self()}
			ctx.Send(gateway.PID(g.Addr()), envelope)
		case *wrapperspb.BytesValue:
			values <- message
		}
	}))
	select {
	case value := <-values:
		reply, err := gateway.Decode(value)
		require.NoError(t, err)
		require.IsType(t, &messages.Route{}, reply)
		require.Equal(t, "broker-a", reply.(*messages.Route).Groups[0].Name)
	case <-time.After(time.Minute):
		require.FailNow(t, "no reply")
	}
}
