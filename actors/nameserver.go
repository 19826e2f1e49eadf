// Package actors is a RocketMQ name server made of protoactor actors, without
// any networking. [Spawn] starts one inside the caller's actor system.
//
// A Supervisor is the parent of the rest, and the address that requests from
// package messages are sent to. A RouteActor owns the routing tables, a KVActor
// the config, and a SettingsActor the live settings. Each broker connection has
// a ChannelActor, which times its brokers. A WatchActor tells subscribers of
// changes, and a SnapshotActor saves the routes.
package actors

import (
	"context"
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// ErrStopped is returned by a [NameServer] that has stopped.
var ErrStopped = errors.New("the name server has stopped")

// Config configures [Spawn]. The zero Config is a silent server in memory.
type Config struct {
	// Settings is copied; nil means the defaults. Set its KVConfigPath to keep
	// data on disk.
	Settings *messages.Settings
	// SettingsFile is the properties file, if any, that UpdateSettings rewrites.
	SettingsFile string
	// Logger may be nil.
	Logger *zap.Logger
}

// NameServer is a running name server. Actors send their requests to its PID;
// plain Go code calls the methods of its [messages.API], from any goroutine.
type NameServer struct {
	messages.API
	core *core
}

// Spawn loads the data folder, if there is one, and starts a name server as a
// child of parent: an actor system's Root, or an actor's context.
func Spawn(parent actor.SpawnerContext, config Config) (*NameServer, error) {
	c, err := newCore(parent.ActorSystem(), config)
	if err != nil {
		return nil, err
	}
	s := newSupervisor(c)
	parent.SpawnPrefix(c.props(roleSupervisor, s, s.signalDone).Configure(actor.WithReceiverMiddleware(s.lifecycle)), "namesrv")
	<-s.ready
	return &NameServer{API: c.ask, core: c}, nil
}

// PID returns the Supervisor, which takes every request. Stopping it stops the
// name server, and watching it tells when that has happened.
func (ns *NameServer) PID() *actor.PID { return ns.core.supervisor }

// Stop stops the name server's actors, saves the routes and releases the data
// folder. If ctx ends first, the stop goes on in the background.
func (ns *NameServer) Stop(ctx context.Context) error {
	if !ns.core.stopping.Swap(true) {
		ns.core.send(ns.core.supervisor, &shutDown{})
	}
	select {
	case <-ns.core.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Done is closed once the name server has stopped.
func (ns *NameServer) Done() <-chan struct{} { return ns.core.done }

// Ping returns nil once each of the core actors has answered a message.
func (ns *NameServer) Ping(ctx context.Context) error {
	c := ns.core
	for _, pid := range []*actor.PID{c.supervisor, c.routeActor, c.kvActor, c.settingsActor, c.watchActor} {
		if _, err := c.await(ctx, pid, nil); err != nil {
			return fmt.Errorf("%s: %w", pid.GetId(), err)
		}
	}
	return nil
}

// Ready returns nil if lookups are being answered.
func (ns *NameServer) Ready() error {
	if err := ns.core.refuseLookups(ns.core.settings.Load()); err != nil {
		return err
	}
	return nil
}

// Settings returns a copy of the current settings.
func (ns *NameServer) Settings() *messages.Settings { return new(*ns.core.settings.Load()) }

// View returns the routing tables as of the last acknowledged change.
func (ns *NameServer) View() *routing.View { return new(*ns.core.routes.Load()) }

// Query answers a request that only reads routes or KV. It does so on the
// calling goroutine, from the state that the owners have published, which
// includes every acknowledged change.
func (ns *NameServer) Query(request messages.Request) messages.Reply { return ns.core.query(request) }

// Lookup is Query for a route, without allocation: it reuses the memory of out
// and keeps nothing of request. An unknown topic is a bare [messages.ErrNoTopic].
// isKnown may be nil; [routing.View.Route] says how it serves a cache.
func (ns *NameServer) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	env := ns.core.readEnv()
	if err := ns.core.refuseLookups(env.Settings); err != nil {
		return err
	}
	if !ns.core.routes.Load().Route(request, env, out, isKnown) {
		return messages.ErrNoTopic
	}
	return nil
}
