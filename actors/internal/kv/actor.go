// Package kv is the KVActor, which alone changes the config. A write is published and
// acknowledged only once it is on disk. With replicateKv it first goes through Raft's log, for
// which the actor does not wait.
package kv

import (
	"crypto/rand"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/folder"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Event is a new state of the config, and the writes that led to it. With replicateKv those
// include the writes of other servers, which the Changes do not describe.
type Event struct {
	kit.Changes
	View   *View
	Writes []Write
}

// workDue queues up behind the writes and entries that are in the mailbox already, so
// that they all share one snapshot.
type workDue struct{ kit.Internal }

// repairDue comes at intervals, so that a snapshot which is deleted is not missed
// until the next start.
type repairDue struct{ kit.Internal }

const repairInterval = 2 * time.Second

type kvActor struct {
	self     *kit.Ref
	family   *kit.Family
	state    kit.Writer[View]
	progress kit.Writer[progress]
	settings kit.Reader[messages.Settings]
	disk     *folder.Folder

	waiting   []*kit.Call // It has writes, and the reads that have arrived behind them.
	isWorkDue bool
	ownFence  ownFence
	replica
}

// Add adds the KVActor to a family.
func Add(
	family *kit.Family, disk *folder.Folder, stored folder.Contents, settings kit.Reader[messages.Settings],
) *Machine {
	first := (&View{membership: stored.Membership}).becoming(stored.KV).finish()
	first.revision = 0
	m, a := &Machine{}, &kvActor{family: family, settings: settings, disk: disk}
	a.ownFence = ownFence{fence: newFence(1), issuer: rand.Text(), position: 1}
	a.state, m.Views = kit.NewState(first)
	a.progress, m.progress = kit.NewState(&progress{})
	a.self = family.Add(string(messages.OwnerKV), a, kit.ReadFrom(m.Views, (*View).answer))
	m.self = a.self
	return m
}

func (a *kvActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		a.waiting = append(a.waiting, singleWrites(message)...)
		a.scheduleWork()
	case *workDue:
		a.isWorkDue = false
		a.followLog(ctx)
		a.serveWaiting(ctx)
	case *copyKV:
		message.Finish(a.copyIfEmpty(message.kv, message.group))
	case *actor.Started, *repairDue:
		_ = a.disk.Repair() // It logs a failure, and no caller is waiting.
		kit.After(ctx, repairInterval, &repairDue{})
		a.scheduleWork() // The group's KV may have failed to be stored.
	default:
		a.receiveFromRaft(message)
	}
}

// HoldRead implements [kit.Batcher].
func (a *kvActor) HoldRead(read *kit.Call) {
	a.waiting = append(a.waiting, read)
	a.scheduleWork()
}

func (a *kvActor) scheduleWork() {
	if !a.isWorkDue {
		a.isWorkDue = a.self.Offer(&workDue{})
	}
}

// serveWaiting deals with the calls in their order, until a batch has to wait for Raft.
func (a *kvActor) serveWaiting(ctx actor.Context) {
	for len(a.waiting) > 0 && a.proposal == nil {
		if first := a.waiting[0]; first.IsRead() {
			a.dropWaiting(1)
			first.AnswerRead()
			continue
		}
		settings, next := a.settings.Load(), a.state.Load().newDraft()
		if settings.ReplicateKV {
			admitAll := func(*pendingWrite) bool { return true } // The fence is in the log's state.
			b := gather(a.waiting, next, settings, admitAll)
			a.dropWaiting(len(b))
			a.propose(ctx, b)
		} else {
			b := gather(a.waiting, next, settings, a.ownFence.admit)
			a.dropWaiting(len(b))
			a.store(b, next)
		}
	}
}

func (a *kvActor) dropWaiting(count int) {
	clear(a.waiting[:count]) // A call can hold megabytes.
	a.waiting = a.waiting[count:]
}

// store is for a server without replicateKv. next has the batch's writes.
func (a *kvActor) store(b batch, next *draft) {
	// The callers are answered even after a panic, with what is true by then.
	failure := kit.PanicReply()
	defer func() {
		a.ownFence.advance(failure == nil)
		b.answer(failure)
	}()

	var err error
	if len(next.writes) > 0 {
		next.membership = next.membership.Leave(a.state.Load().namespaces)
		err = a.saveAndPublish(next)
	} else {
		err = a.disk.Repair() // A write that makes no difference is also acknowledged as being on disk.
	}
	if err != nil {
		failure = messages.ErrFailed.With("the change cannot be stored: " + err.Error())
		a.logRefusal(b, failure)
		return
	}
	failure = nil
	a.emit(next.writes, b.changes())
}

func (a *kvActor) logRefusal(b batch, failure *messages.Error) {
	a.family.Log.Error("cannot store KV; the writes were refused", zap.Int("writes", len(b)), zap.Error(failure))
}

// saveAndPublish must be followed by emit, unless it fails.
func (a *kvActor) saveAndPublish(next *draft) error {
	if err := a.disk.SaveKV(next.Stored()); err != nil {
		return err
	}
	a.state.Publish(next.finish())
	return nil
}

func (a *kvActor) emit(writes []Write, changes kit.Changes) {
	if len(writes) > 0 || len(changes) > 0 {
		a.family.Emit(&Event{Changes: changes, View: a.state.Load(), Writes: writes})
	}
}

func (a *kvActor) copyIfEmpty(kv persistence.KV, group string) error {
	current := a.state.Load()
	if len(current.namespaces) > 0 || len(kv) == 0 || current.membership.Applied > 0 {
		return nil
	}
	next := current.becoming(kv)
	if group != "" {
		next.membership.Group, next.membership.GroupKeys = group, kv.KeyHashes()
	}
	if err := a.saveAndPublish(next); err != nil {
		return err
	}
	a.hasCopiedAPeer = true
	attributes := []slog.Attr{slog.Int("namespaces", len(kv))}
	a.emit(next.writes, kit.Changes{{Message: "copied a peer's KV, having none", Attributes: attributes}})
	return nil
}
