// Package namesrvtest starts name servers for tests, in the manner of [net/http/httptest].
//
// [Start] returns a [Server] that stops with the test:
//
//	server := namesrvtest.Start(t)
//	c, err := client.New(server.Addr, client.Config{}) // Or any other RocketMQ client.
//
// The server has only the port for brokers and clients. For HTTP, the controller or the gateway, use
// [github.com/actor-namesrv/namesrv/remoting/embed].
package namesrvtest

import (
	"context"
	"log/slog"
	"net"
	"testing"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

// Server is a name server on a loopback port. Its embedded NameServer lets a
// test add brokers and look at routes without a connection.
type Server struct {
	*actors.NameServer
	// Addr is the host:port to give to brokers and clients.
	Addr string
}

// Start starts a silent name server, in memory, on a free loopback port, and
// stops it when the test ends. Each configure function may change its settings.
func Start(tb testing.TB, configure ...func(*messages.Settings)) *Server {
	tb.Helper()
	settings := messages.DefaultSettings()
	for _, change := range configure {
		change(settings)
	}
	system := actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger {
		return slog.New(slog.DiscardHandler)
	}))
	tb.Cleanup(system.Shutdown)
	ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
	if err != nil {
		tb.Fatalf("namesrvtest: %v", err)
	}
	tb.Cleanup(func() { _ = ns.Stop(context.Background()) }) // Only a context can fail it.

	listener, err := new(net.ListenConfig).Listen(tb.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatalf("namesrvtest: %v", err)
	}
	server, err := remoting.Serve(listener, ns, nil)
	if err != nil {
		tb.Fatalf("namesrvtest: %v", err)
	}
	tb.Cleanup(server.Close)
	return &Server{NameServer: ns, Addr: server.Addr().String()}
}
