package main

import (
	"log/slog"
	"sync"
	"syscall"
	"testing"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
)

var peerSystem = sync.OnceValue(func() *actor.ActorSystem {
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	remote.NewRemote(system, remote.Configure("127.0.0.1", 0)).Start()
	return system
})

func TestASecondProcessQueriesAndWatches(t *testing.T) {
	s := startServer(t, t.TempDir(), "--gatewayAddress", "127.0.0.1:0")
	address := s.await(`remote actor systems.*"([\d.:]+)"`)
	watch, err := gateway.Encode(&messages.Watch{Subject: messages.SubjectTopics})
	require.NoError(t, err)
	received, ended := make(chan messages.Message, 10), make(chan struct{})
	peerSystem().Root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Watch(gateway.PID(address))
			ctx.Request(gateway.PID(address), watch)
		case *wrapperspb.BytesValue:
			decoded, _ := gateway.Decode(message)
			received <- decoded
		case *actor.Terminated:
			close(ended)
		}
	}))
	require.Equal(t, messages.EventState, (<-received).(*messages.Event).Kind)
	s.register("127.0.0.1:1", 0)
	route, err := gateway.Dial(peerSystem(), address).GetRoute(t.Context(), "t")
	require.NoError(t, err)
	require.Equal(t, []messages.SharedRoute{{Topics: []string{"t", "u"}, Route: *route}},
		(<-received).(*messages.Event).Routes)

	s.signal(syscall.SIGTERM)
	require.NoError(t, s.Wait())
	<-ended
}
