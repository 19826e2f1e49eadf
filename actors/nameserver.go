// Package actors is a RocketMQ name server made of protoactor actors, with no networking.
// To start a whole server with its ports in one call, use
// [github.com/actor-namesrv/namesrv/remoting/embed].
//
// [Spawn] starts a [NameServer] in the host's actor system, and [Props] does so under a name.
// Plain Go code then calls the methods of [messages.API], such as GetRoute, PutKV and Watch. An
// actor sends the requests of package [messages] to [NameServer.PID]. [NameServer.Stop] ends the
// server. To let brokers and clients in, pass it to
// [github.com/actor-namesrv/namesrv/remoting.Serve].
//
// # The actors
//
// A Supervisor is the parent of the rest, and takes every request. A RouteActor owns the routing
// tables, a KVActor the KV config, and a SettingsActor the live settings. Each broker connection
// has a ChannelActor, which removes its brokers when they fall silent. With
// enableControllerInNamesrv, a ControllerActor elects the brokers' masters.
package actors

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/folder"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/internal/watch"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// ErrStopped is [messages.ErrStopped]. Test for it with errors.Is.
var ErrStopped = messages.ErrStopped

// NameServer is a running name server. Actors send their requests to its PID;
// plain Go code calls the methods of its [messages.API], from any goroutine.
type NameServer struct {
	messages.API
	family   *kit.Family
	backend  *backend.Backend
	routes   *route.Reader
	settings kit.Reader[messages.Settings]
	peers    peering.Slot
	folder   *folder.Folder
	channels *channel.Channels
	watches  *watch.Watches

	lastSession  atomic.Uint64
	openChannels atomic.Int64
	departures   map[messages.Reason]*atomic.Uint64 // The map itself never changes.
}

// PID returns the Supervisor, which takes every request. Its replies and events
// have it as their sender, and the headers of their request.
//
// Stopping it is the same as [NameServer.Stop], and watching it shows when that
// has happened. A restart by the host's supervisor strategy loses nothing, and
// sends each subscriber the current state.
func (ns *NameServer) PID() *actor.PID { return ns.family.Supervisor().PID() }

// Stop refuses further requests with [ErrStopped], finishes those that the server has taken,
// and ends each watch with ErrStopped. It then closes the server's ports, saves the routes and
// releases the data folder. Once it has returned nil, another server can take those over. If ctx
// ends first, the stop goes on in the background.
func (ns *NameServer) Stop(ctx context.Context) error {
	ns.family.BeginStop()
	select {
	case <-ns.Done():
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Done is closed once the name server has stopped.
func (ns *NameServer) Done() <-chan struct{} { return ns.family.Done() }

// Healthy returns nil once the actors that routing depends on have each answered
// a message. A slow disk or a late watch does not hold it up, so it suits a
// liveness probe.
func (ns *NameServer) Healthy(ctx context.Context) error {
	return ns.probe(ctx, channel.SpareName, messages.OwnerRoutes)
}

// Ping returns nil once the owners of routes, KV, settings and watches have each answered a
// message. Unlike Healthy, it waits for the disk and for watches.
func (ns *NameServer) Ping(ctx context.Context) error {
	return ns.probe(ctx, messages.OwnerRoutes, messages.OwnerKV, messages.OwnerSettings, messages.OwnerWatches)
}

func (ns *NameServer) probe(ctx context.Context, children ...messages.Owner) error {
	if ns.family.Stopping() {
		return ErrStopped
	}
	for _, name := range append([]messages.Owner{supervisorName}, children...) {
		member := ns.family.Owner(name)
		if err := member.CatchUp(ctx); err != nil {
			return fmt.Errorf("%s: %w", member.PID().GetId(), err)
		}
	}
	return nil
}

// Ready returns nil if lookups are being answered, and no listener has failed. A server
// that is starting must also have taken its place in any Raft group that has a majority:
// KV's, and the controller's. It does not wait, and suits a readiness probe.
func (ns *NameServer) Ready() error {
	if refusal := ns.routes.RefuseLookups(); refusal != nil {
		return refusal
	}
	return ns.family.Ready()
}

// Backend is for this module's own packages. A host has no use for it.
func (ns *NameServer) Backend() *backend.Backend { return ns.backend }

// Settings returns a copy of the current settings.
func (ns *NameServer) Settings() *messages.Settings { return new(*ns.settings.Load()) }

// View returns the routing tables as of the last acknowledged change. It is for this module's
// own packages; a host calls GetClusters, ListTopics or Watch.
func (ns *NameServer) View() *routing.View { return new(*ns.routes.Routes.Load()) }

// Lookup finds a route without allocating. It reuses the memory of out, and keeps nothing of
// request. For an unknown topic it returns [messages.ErrNoTopic] itself. Unlike GetRoute, it does
// not wait while peers are filling the server, but is refused.
//
// A host passes nil for isKnown, which is for the cache of this module's TCP port.
func (ns *NameServer) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	if ns.family.Stopping() {
		return kit.StoppedReply()
	}
	return ns.routes.Lookup(request, out, isKnown)
}
