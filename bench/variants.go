package main

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/bench/internal/designs"
	"github.com/actor-namesrv/namesrv/messages"
)

// variantNames are the servers that live in this command.
var variantNames = []string{classicName, twinName, viewsName, mailboxName, batchesName, floorName}

func silentSystem() *actor.ActorSystem {
	return actor.NewActorSystem(actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }))
}

func listen(ctx context.Context, addr string) (net.Listener, error) {
	var config net.ListenConfig
	config.SetMultipathTCP(false) // As the namesrv command does.
	return config.Listen(ctx, "tcp", addr)
}

func serve(ctx context.Context, args []string) error {
	if len(args) != 2 || !slices.Contains(variantNames, args[0]) {
		return fmt.Errorf("use bench serve DESIGN ADDRESS, with one of %q, and host:port or a port on loopback", variantNames)
	}
	addr := args[1]
	if !strings.Contains(addr, ":") {
		addr = "127.0.0.1:" + addr
	}
	listener, err := listen(ctx, addr)
	if err != nil {
		return err
	}
	progress("serving %s at %s", args[0], listener.Addr())
	return serveVariant(ctx, args[0], listener)
}

// newStore returns one that works until ctx ends.
func newStore(ctx context.Context, design string, root *actor.RootContext, settings *messages.Settings) designs.Store {
	switch design {
	case classicName:
		return designs.Classic(ctx)
	case twinName:
		return designs.Twin(settings)
	case viewsName:
		return designs.MutexAndViews(settings)
	}
	return designs.NewMailbox(ctx, root, settings)
}

func serveVariant(ctx context.Context, name string, listener net.Listener) error {
	if name == floorName {
		return serveFloor(ctx, listener)
	}
	settings := messages.DefaultSettings()
	settings.ServerChannelMaxIdleTimeSeconds = idleSeconds
	untilClosed, stop := context.WithCancel(context.WithoutCancel(ctx)) // Closing the server still needs the store.
	defer stop()
	store := newStore(untilClosed, name, silentSystem().Root, settings)
	if mailbox, ok := store.(*designs.Mailbox); ok && name == batchesName {
		store = designs.InBatches(mailbox)
	}
	server, err := designs.Serve(listener, store, settings)
	if err == nil {
		<-ctx.Done()
		server.Close()
	}
	return err
}
