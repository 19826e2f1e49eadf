package actors

import (
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/checkup"
	"github.com/actor-namesrv/namesrv/actors/internal/clients"
	"github.com/actor-namesrv/namesrv/actors/internal/controller"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/internal/folder"
	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/internal/settings"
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
	return errors.Join(err, folder.Check(settings, log))
}

// Spawn loads the data folder, if there is one, and starts a name server as a child of parent:
// an actor system's Root, or an actor's context. The caller must stop it, or its parent.
//
// It fails on a data folder that cannot be locked, unless Config.AllowReadOnly is set. The keys in
// the settings' TLSConfigFile apply too, so it also fails if that file cannot be read, or
// contradicts a field that the host has set. It reads no TLS file that the settings do not name.
// Any path in the settings may start with "~/".
func Spawn(parent actor.SpawnerContext, config Config) (ns *NameServer, err error) {
	name := "namesrv$" + rand.Text()[:8] // protoactor's own counter has no name that all its versions share.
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
	return kit.SupervisorProps(func(
		system *actor.ActorSystem, id string, props *actor.Props, parent actor.SpawnerContext,
	) (*actor.PID, error) {
		if _, taken := system.ProcessRegistry.GetLocal(id); taken { // Say so, and not that its folder is in use.
			return system.NewLocalPID(id), actor.ErrNameExists
		}
		ns, err := assemble(system, config)
		if err != nil {
			return nil, err
		}
		pid, err := ns.family.Spawn(id, props, parent)
		if err != nil {
			ns.folder.Close()
		} else if spawned != nil {
			spawned(ns)
		}
		return pid, err
	})
}

// assemble opens the data folder, and returns a name server whose actors have yet to be spawned.
func assemble(system *actor.ActorSystem, config Config) (*NameServer, error) {
	initial, log, err := config.resolve()
	if err != nil {
		return nil, err
	}
	seed, err := readSeed(initial)
	if err != nil {
		return nil, err
	}
	disk, stored, err := folder.Open(initial, log, config.AllowReadOnly)
	if err != nil {
		return nil, err
	}
	family := kit.NewFamily(system, log)
	ns := &NameServer{family: family, folder: disk, backend: &backend.Backend{Family: family}}
	ns.API = ns.ask

	// Each line adds an actor. An owner makes its state itself, and returns only the means to read it.
	family.Add(supervisorName, &supervisor{ns: ns, senders: map[string]sender{}, ending: map[string]bool{}}, nil)
	ns.channels = channel.Add(family)
	ns.backend.Audit = audit.Add(family, stored.Audit)
	trail := ns.backend.Audit.Views
	ns.settings = settings.Add(family, initial, config.settingsFile(), config.overriddenKeys())
	machine := kv.Add(family, disk, stored, ns.settings)
	values := machine.Views
	health := checkup.Add(family, initial)
	ns.routes = route.Add(
		family, stored.Routes, values, ns.settings, trail, &ns.peers, ns.channels.NewDirectory(), health.NoteRefusal)
	if stored.IsWarm {
		ns.routes.Warm()
	}
	ns.watches = watch.Add(family, ns.routes.Routes, values)
	disk.AddSnapshotActors(family, ns.routes.Routes, ns.routes.IsCold, trail)
	ns.backend.Clients = clients.Add(family, ns.routes.HasRoute)
	if initial.EnableControllerInNamesrv {
		ns.backend.Controller = controller.Add(family, ns.routes.Routes, ns.settings, ns.channels, seed)
	}

	ns.backend.Lookup, ns.backend.Recovering = ns.routes.Lookup, ns.channels.Recovering
	ns.backend.Replica = backend.NewReplica(family, &ns.peers, ns.routes, machine, stored.RaftLog)
	health.Sources = checkup.Sources{
		Query: ns.Query, Ready: ns.Ready, Peers: ns.backend.Replica.Peers,
		Routes: ns.routes.Routes, Folder: disk, Controller: ns.backend.Controller,
	}
	ns.backend.Health = health
	ns.countDepartures()
	family.Listen(func(event kit.Event) {
		if changed, ok := event.(*settings.Event); ok {
			config.followLogLevel(changed.Settings)
		}
	})
	return ns, nil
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
