package actors

import (
	"errors"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/controller"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/internal/settings"
	"github.com/actor-namesrv/namesrv/actors/internal/snapshots"
	"github.com/actor-namesrv/namesrv/actors/internal/watch"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Check reads the data folder as [Spawn] would, and returns or logs what is wrong
// in it. It changes and locks nothing, so it works beside a running server.
func Check(config Config) error {
	settings, log, err := config.resolve()
	if err != nil {
		return err
	}
	_, err = readSeed(settings)
	return errors.Join(err, newDataFolder(settings, log).check())
}

// Spawn loads the data folder, if there is one, and starts a name server as a
// child of parent: an actor system's Root, or an actor's context.
func Spawn(parent actor.SpawnerContext, config Config) (ns *NameServer, err error) {
	name := "namesrv" + parent.ActorSystem().ProcessRegistry.NextId()
	_, err = parent.SpawnNamed(Props(config, func(spawned *NameServer) { ns = spawned }), name)
	return ns, err
}

// Props is [Spawn] for a host that spawns its children by name:
//
//	pid, err := ctx.SpawnNamed(actors.Props(config, nil), "namesrv")
//
// Each spawn starts a new server. SpawnNamed returns what is wrong with the
// settings or the data folder; protoactor's other ways to spawn panic with it.
// Before it returns, it passes the server's methods to spawned, which may be nil.
//
// Middleware and context decorators may be added to the Props. The producer,
// mailbox, dispatcher and strategy for children remain the server's own.
func Props(config Config, spawned func(*NameServer)) *actor.Props {
	if config.Settings != nil {
		config.Settings = new(*config.Settings)
	}
	return kit.HeadProps(func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
		if _, taken := system.ProcessRegistry.GetLocal(id); taken { // Its data folder would be, too.
			return system.NewLocalPID(id), actor.ErrNameExists
		}
		ns, release, err := assemble(system, config)
		if err != nil {
			return nil, err
		}
		pid, err := ns.family.Spawn(id, props, parent)
		if err != nil {
			release()
		} else if spawned != nil {
			spawned(ns)
		}
		return pid, err
	})
}

// assemble returns a name server whose actors have yet to be spawned, and the
// function that releases its data folder.
func assemble(system *actor.ActorSystem, config Config) (ns *NameServer, release func(), err error) {
	initial, log, err := config.resolve()
	if err != nil {
		return nil, nil, err
	}
	seed, err := readSeed(initial)
	if err != nil {
		return nil, nil, err
	}
	folder := newDataFolder(initial, log)
	storedKV, storedRoutes, err := folder.open(config.AllowReadOnly)
	if err != nil {
		return nil, nil, err
	}

	// Each writer goes to one actor, and is kept nowhere else.
	settingsWriter, settingsReader := kit.NewState(initial)
	kvWriter, kvReader := kit.NewState(kv.NewView(storedKV, folder.membership))
	routesWriter, routesReader := kit.NewState(storedRoutes)
	auditWriter, auditReader := kit.NewState(folder.restoreAudit())

	family, peers := kit.NewFamily(system, log), &peering.Slot{}
	ns = &NameServer{
		family: family, settings: settingsReader, routes: route.NewReader(family, routesReader, kvReader, settingsReader, auditReader, peers),
		config: kvReader, peers: peers, raftLog: folder.raftLog, counters: folder.counters, readOnly: folder.readOnly,
	}
	ns.API = ns.ask
	release = func() { folder.close(routesReader.Load(), auditReader.Load()) }
	s := newSupervisor(family, ns.counters, release)

	// An actor comes after those that it sends to.
	supervisor := family.Add("supervisor", s, nil)
	channels := channel.Add(family)
	watches := watch.Add(family, routesReader, kvReader)
	trail := audit.Add(family, auditWriter)
	settings.Add(family, settingsWriter, config.settingsFile(), config.overriddenKeys(), trail, func(updated *messages.Settings) {
		config.followLogLevel(updated)
		watches.SettingsChanged()
	})
	kv.Add(family, kvWriter, settingsReader, folder, peers, trail, watches.KVChanged)
	route.Add(family, routesWriter, ns.routes, channels.NewDirectory(), trail, ns.counters.countDepartures, watches.RoutesChanged)
	snapshots.Add(family, "snapshot", folder.routesJob(routesReader))
	snapshots.Add(family, "audit-snapshot", folder.auditJob(auditReader))
	if initial.EnableControllerInNamesrv {
		groupsWriter, groupsReader := kit.NewState(&election.View{})
		ns.controller = controller.NewReader(groupsReader, routesReader, settingsReader)
		controller.Add(family, groupsWriter, ns.controller, channels, trail, seed)
	}

	ns.sessions = &sessions{family: family, supervisor: supervisor, channels: channels, watches: watches}
	s.sessions = ns.sessions
	return ns, release, nil
}
