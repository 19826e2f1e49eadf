package main

import (
	"context"
	"runtime"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/remoting"
)

var allocations = metric{"Allocations", "Allocations for a lookup", "allocs/op"}

// withEmbedded runs our server in this process, with the standard fleet.
func (r *run) withEmbedded(ctx context.Context, use func(*actor.ActorSystem, *actors.NameServer, *loaded) error) error {
	system := silentSystem()
	defer system.Shutdown()
	ns, err := actors.Spawn(system.Root, actors.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = ns.Stop(ctx) }()
	listener, err := listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	server, err := remoting.Serve(listener, ns, nil)
	if err != nil {
		return err
	}
	defer server.Close()
	l, err := load(ctx, endpoint{addr: server.Addr().String()}, standardFleet(r.topics))
	defer l.close()
	if err != nil {
		return err
	}
	return use(system, ns, l)
}

// measureAllocations counts the load generator's and the connections' too.
func (r *run) measureAllocations(ctx context.Context) error {
	return r.withEmbedded(ctx, func(_ *actor.ActorSystem, _ *actors.NameServer, l *loaded) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		o, err := l.lookUpPipelined(ctx, r.shape)
		if runtime.ReadMemStats(&after); err == nil {
			r.results.add(allocations, oursName, float64(after.Mallocs-before.Mallocs)/float64(o.operations))
		}
		return err
	})
}
