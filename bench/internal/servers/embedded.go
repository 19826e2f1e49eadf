package servers

import (
	"context"
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

// Embedded is namesrv in this process, serving on loopback, with the standard fleet registered.
type Embedded struct {
	*load.Target
	Addr       string
	System     *actor.ActorSystem
	NameServer *actors.NameServer
}

// WithEmbedded calls use with a new server, and then stops that. The settings may be nil.
func WithEmbedded(ctx context.Context, settings *messages.Settings, topics int, use func(Embedded) error) (err error) {
	system := silentSystem()
	defer system.Shutdown()
	ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ns.Stop(ctx)) }()
	listener, err := listen(ctx, anyPort)
	if err != nil {
		return err
	}
	server, err := remoting.Serve(listener, ns, nil)
	if err != nil {
		return err
	}
	defer server.Close()
	addr := listener.Addr().String()
	target, err := load.Register(ctx, load.Server{Addr: addr}, load.StandardFleet(topics))
	if err != nil {
		return err
	}
	defer target.Close()
	return use(Embedded{target, addr, system, ns})
}
