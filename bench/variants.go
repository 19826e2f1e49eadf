package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

func silentSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
}

func listen(ctx context.Context, addr string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // As the namesrv command does.
	return config.Listen(ctx, "tcp", addr)
}

func serveVariant(ctx context.Context, name string, listener net.Listener) error {
	settings := messages.DefaultSettings()
	settings.ServerChannelMaxIdleTimeSeconds = idleSeconds
	var backend remoting.Backend
	switch name {
	case floorName:
		return serveFloor(ctx, listener)
	case twinName:
		backend = newTwin(settings)
	case mailboxName:
		backend = newMailboxOnly(context.WithoutCancel(ctx), settings) // Closing the server still needs it.
	default:
		return fmt.Errorf("there is no server called %q", name)
	}
	server, err := remoting.Serve(listener, backend, nil)
	if err == nil {
		<-ctx.Done()
		server.Close()
	}
	return err
}
