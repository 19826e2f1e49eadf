package actors

import (
	"context"
	"errors"
	"fmt"

	"github.com/actor-namesrv/namesrv/actors/internal/controller"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// ControllerHooks is what a [ControllerLog] asks of the transport that runs Raft.
type ControllerHooks = controller.Hooks

// ControllerLog is the side of the controller that faces Raft. It is for a transport:
// a host only sets Settings.EnableControllerInNamesrv, and calls remoting.ServeController.
// Use it from one goroutine at a time, apart from Lead.
type ControllerLog struct{ ns *NameServer }

// JoinController returns the controller's ControllerLog, with an empty store. Only one
// transport can have it at a time.
func (ns *NameServer) JoinController(ctx context.Context, hooks *ControllerHooks) (*ControllerLog, error) {
	if ns.controller == nil {
		return nil, kit.ControllerIsOff()
	}
	if !ns.controller.Hooks().CompareAndSwap(nil, hooks) {
		return nil, errors.New("the controller has a port already")
	}
	l := &ControllerLog{ns}
	return l, l.Restore(ctx, nil)
}

// Leave lets another transport join.
func (l *ControllerLog) Leave() { l.ns.controller.Hooks().Store(nil) }

// Apply returns once the next entry of the log has been applied. After an error, the
// state is no longer the log's.
func (l *ControllerLog) Apply(ctx context.Context, entry []byte) error {
	return l.ns.tell(ctx, messages.OwnerController, func(done kit.Errand) messages.Message { return &controller.Apply{Errand: done, Entry: entry} })
}

// Snapshot returns what the entries so far have come to.
func (l *ControllerLog) Snapshot() ([]byte, error) { return l.ns.controller.Snapshot() }

// Restore replaces the state with a snapshot.
func (l *ControllerLog) Restore(ctx context.Context, snapshot []byte) error {
	return l.ns.tell(ctx, messages.OwnerController, func(done kit.Errand) messages.Message {
		return &controller.Restore{Errand: done, Snapshot: snapshot}
	})
}

// Lead says whether this node is the leader, and has been given the whole log.
func (l *ControllerLog) Lead(ctx context.Context, leads bool) error {
	return l.ns.tell(ctx, messages.OwnerController, func(done kit.Errand) messages.Message { return &controller.Lead{Errand: done, Leads: leads} })
}

// ControllerRecoveryEntry returns the entry that a transport must add to a log which may
// have lost its end. It makes every group unconfirmed.
func ControllerRecoveryEntry() []byte { return election.RecoveryEntry() }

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
