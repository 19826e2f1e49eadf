package actors

import (
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/clients"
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
	"github.com/actor-namesrv/namesrv/persistence"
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
	return kit.SupervisorProps(func(system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext) (*actor.PID, error) {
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
	routes := route.NewReader(family, routesReader, kvReader, settingsReader, auditReader, peers)
	ns = &NameServer{
		family: family, sessions: &sessions{family: family}, settings: settingsReader, routes: routes,
		peers: peers, counters: folder.counters, readOnly: folder.readOnly,
		backend: &backend.Backend{
			Family: family, Replica: backend.NewReplica(family, peers, routes, kvReader, folder.raftLog),
		},
	}
	ns.API = ns.ask
	release = func() { folder.close(routesReader.Load(), auditReader.Load()) }

	// Each line adds an actor.
	family.Add("supervisor", newSupervisor(ns.sessions, ns.counters, release), nil)
	channels := channel.Add(family)
	watches := watch.Add(family, routesReader, kvReader)
	audit.Add(family, auditWriter)
	settings.Add(family, settingsWriter, config.settingsFile(), config.overriddenKeys())
	kv.Add(family, kvWriter, settingsReader, folder, peers)
	route.Add(family, routesWriter, routes, channels.NewDirectory())
	snapshots.Add(family, "snapshot", folder.routesJob(routesReader))
	snapshots.Add(family, "audit-snapshot", folder.auditJob(auditReader))
	ns.backend.Clients = clients.Add(family, routes.HasRoute)
	if initial.EnableControllerInNamesrv {
		groupsWriter, groupsReader := kit.NewState(&election.View{})
		ns.controller = controller.NewReader(groupsReader, routesReader, settingsReader)
		owner := controller.Add(family, groupsWriter, ns.controller, channels, seed)
		ns.backend.Controller = backend.NewControllerLog(owner, ns.controller)
	}

	ns.sessions.channels, ns.sessions.watches = channels, watches
	ns.backend.Recovering = channels.Recovering
	family.Listen(ns.counters.count)
	family.Listen(func(event kit.Event) {
		if changed, ok := event.(*settings.Event); ok {
			config.followLogLevel(changed.Settings)
		}
	})
	return ns, release, nil
}

// readSeed returns the groups of controllerImportFile, if the controller is on.
func readSeed(settings *messages.Settings) ([]messages.SyncState, error) {
	if !settings.EnableControllerInNamesrv || settings.ControllerImportFile == "" {
		return nil, nil
	}
	groups, err := persistence.ReadControllerExport(settings.ControllerImportFile)
	if err != nil {
		return nil, fmt.Errorf("controllerImportFile: %w", err)
	}
	if refusal := election.CheckImport(groups, settings); refusal != nil {
		return nil, fmt.Errorf("controllerImportFile: %s: %w", settings.ControllerImportFile, refusal)
	}
	return groups, nil
}
