package backend

import (
	"context"
	"errors"

	"github.com/actor-namesrv/namesrv/actors/internal/controller"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
)

// ControllerHooks is what the ControllerActor asks of whatever runs Raft for it.
type ControllerHooks = controller.Hooks

// ControllerLog is the side of the controller that faces Raft. Use it from one goroutine
// at a time, apart from Lead.
type ControllerLog struct {
	actor  *kit.Ref
	reader *controller.Reader
}

// NewControllerLog is for package actors.
func NewControllerLog(actor *kit.Ref, reader *controller.Reader) *ControllerLog {
	return &ControllerLog{actor, reader}
}

// Join empties the controller's state, and has it use these hooks until Leave. It fails
// if it has some already, or if the controller is off, and so l is nil.
func (l *ControllerLog) Join(ctx context.Context, hooks *ControllerHooks) error {
	if l == nil {
		return kit.ControllerIsOff()
	}
	if !l.reader.Hooks().CompareAndSwap(nil, hooks) {
		return errors.New("the controller has a port already")
	}
	return l.Restore(ctx, nil)
}

// Leave undoes Join.
func (l *ControllerLog) Leave() { l.reader.Hooks().Store(nil) }

// Apply returns once the next entry of the log has been applied. After an error, the
// state is no longer the log's.
func (l *ControllerLog) Apply(ctx context.Context, entry []byte) error {
	return l.actor.Do(ctx, &controller.Apply{Entry: entry})
}

// Snapshot returns what the entries so far have come to.
func (l *ControllerLog) Snapshot() ([]byte, error) { return l.reader.Snapshot() }

// Restore replaces the state with a snapshot.
func (l *ControllerLog) Restore(ctx context.Context, snapshot []byte) error {
	return l.actor.Do(ctx, &controller.Restore{Snapshot: snapshot})
}

// Lead says whether this node is the leader, and has been given the whole log.
func (l *ControllerLog) Lead(ctx context.Context, leads bool) error {
	return l.actor.Do(ctx, &controller.Lead{Leads: leads})
}

// ControllerRecoveryEntry returns the entry that must be added to a log which may have
// lost its end. It makes every group unconfirmed.
func ControllerRecoveryEntry() []byte { return election.RecoveryEntry() }
