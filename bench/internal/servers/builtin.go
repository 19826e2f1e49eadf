package servers

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/bench/internal/designs"
	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/messages"
)

// ServeCommand is `bench serve`.
func ServeCommand(ctx context.Context, args []string) error {
	if len(args) != 2 || !slices.Contains(BuiltIn, args[0]) {
		const usage = "use bench serve DESIGN ADDRESS, with one of %q, and host:port or a port on loopback"
		return fmt.Errorf(usage, BuiltIn)
	}
	name, addr := args[0], args[1]
	if !strings.Contains(addr, ":") {
		addr = "127.0.0.1:" + addr
	}
	listener, err := listen(ctx, addr)
	if err != nil {
		return err
	}
	if name != Floor && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(33) // The namesrv command does the same, and only the designs must differ.
	}
	log.Printf("serving %s at %s", name, listener.Addr())
	return Serve(ctx, name, listener)
}

// Serve runs one of BuiltIn until ctx ends.
func Serve(ctx context.Context, name string, listener net.Listener) error {
	if name == Floor {
		return load.ServeFloor(ctx, listener)
	}
	settings := messages.DefaultSettings()
	settings.ServerChannelMaxIdleTimeSeconds = idleSeconds
	store, closeStore := openStore(name, silentSystem().Root, settings)
	defer closeStore()
	if name == Batches {
		store = designs.InBatches(store.(*designs.Mailbox))
	}
	server, err := designs.Serve(listener, store, settings)
	if err != nil {
		return err
	}
	<-ctx.Done()
	server.Close()
	return nil
}

// WithTables calls use with the tables of one of Designs, which hold the standard fleet.
func WithTables(design string, topics int, use func(*load.Tables) error) error {
	system := silentSystem()
	defer system.Shutdown()
	tables := &load.Tables{BatchSize: 1}
	if design == Ours {
		ns, err := actors.Spawn(system.Root, actors.Config{})
		if err != nil {
			return err
		}
		ctx := context.Background() // With a context that can end, each write would cost a copy of its request.
		defer func() { _ = ns.Stop(ctx) }()
		tables.LookUp = batchOfOne(ns.Lookup)
		tables.Register = func(r *messages.RegisterBroker) error {
			_, err := ns.RegisterBroker(ctx, r)
			return err
		}
	} else {
		store, closeStore := openStore(design, system.Root, messages.DefaultSettings())
		defer closeStore()
		tables.LookUp = batchOfOne(store.Lookup)
		if design == Batches {
			tables.BatchSize, tables.LookUp = 64, store.(*designs.Mailbox).LookupAll
		}
		tables.Register = func(r *messages.RegisterBroker) error {
			err, _ := store.Apply(r, 0).(error)
			return err
		}
	}
	if err := tables.Fill(topics); err != nil {
		return err
	}
	return use(tables)
}

type lookupFunc func(messages.GetRoute, *messages.Route, func(routing.Stamp) bool) error

func batchOfOne(lookUp lookupFunc) func([]messages.GetRoute, []messages.Route) error {
	return func(requests []messages.GetRoute, out []messages.Route) error {
		return lookUp(requests[0], &out[0], nil)
	}
}

// openStore returns the store of a design other than ours. Close it only after its last caller has
// returned, because a closed Mailbox never answers.
func openStore(design string, root *actor.RootContext, settings *messages.Settings) (designs.Store, func()) {
	ctx, closeStore := context.WithCancel(context.Background())
	switch design {
	case Classic:
		return designs.Classic(ctx), closeStore
	case Twin:
		return designs.Twin(settings), closeStore
	case MutexAndViews:
		return designs.MutexAndViews(settings), closeStore
	}
	return designs.NewMailbox(ctx, root, settings), closeStore
}

func silentSystem() *actor.ActorSystem {
	discard := func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) }
	return actor.NewActorSystem(actor.WithLoggerFactory(discard))
}
