// Package kv is the KVActor, which alone changes the config. A write is
// published and acknowledged only once it is on disk.
package kv

import (
	"cmp"
	"log/slog"
	"strings"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/folder"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Event is a new state of the config, and the writes that led to it. With replicateKv those
// include the writes of other servers, which the Changes do not describe.
type Event struct {
	kit.Changes
	View   *View
	Writes []Write
}

// commitDue queues up behind the writes that are in the mailbox already, so
// that they all share one snapshot.
type commitDue struct{ kit.Internal }

// repairDue comes at intervals, so that a snapshot which is deleted is not missed
// until the next start.
type repairDue struct{ kit.Internal }

const repairInterval = 2 * time.Second

type kvActor struct {
	family   *kit.Family
	state    kit.Writer[View]
	settings kit.Reader[messages.Settings]
	disk     *folder.Folder
	peers    *peering.Slot

	waiting []pendingWrite
}

// Add adds the KVActor to a family.
func Add(
	family *kit.Family, disk *folder.Folder, stored folder.Contents, settings kit.Reader[messages.Settings],
	peers *peering.Slot,
) kit.Reader[View] {
	first := (&View{membership: stored.Membership}).becoming(stored.KV).finish()
	first.revision = 0
	state, reader := kit.NewState(first)
	a := &kvActor{family: family, state: state, settings: settings, disk: disk, peers: peers}
	family.Add(string(messages.OwnerKV), a, kit.ReadFrom(reader, (*View).answer))
	return reader
}

func (a *kvActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		a.waiting = append(a.waiting, pendingWrite{call: message})
		if len(a.waiting) == 1 {
			ctx.Send(ctx.Self(), &commitDue{})
		}
	case *commitDue:
		a.Commit()
	case *Copy:
		message.Finish(a.copyIfEmpty(message.KV))
	case *Install:
		message.Finish(a.install(message.Agreed))
	case *actor.Started, *repairDue:
		_ = a.disk.Repair() // It logs a failure, and no caller is waiting.
		kit.After(ctx, repairInterval, &repairDue{})
	}
}

// pendingWrite is one call of a batch.
type pendingWrite struct {
	call      *kit.Call
	refusal   *messages.Error
	hasEffect bool
}

// Commit stores the gathered writes with one snapshot, and answers them.
func (a *kvActor) Commit() {
	if len(a.waiting) == 0 {
		return
	}
	batch := a.waiting
	a.waiting = nil
	// The callers are answered even after a panic, with what is true by then.
	failure := kit.PanicReply()
	defer func() {
		for _, w := range batch {
			w.answer(failure)
		}
	}()

	settings, next := a.settings.Load(), a.state.Load().newDraft()
	for i := range batch {
		w, before := &batch[i], next.revision
		w.refusal = next.apply(w.call.Request, settings)
		w.hasEffect = next.revision != before
	}
	if settings.ReplicateKV {
		next, failure = a.replicate(batch)
	} else {
		failure = a.store(next)
	}
	if failure == nil {
		a.emit(next, changesOf(batch))
		return
	}
	a.family.Log.Error("cannot store KV; the writes were refused", zap.Int("writes", len(batch)), zap.Error(failure))
	if settings.ReplicateKV {
		a.emit(&draft{}, unconfirmed(changesOf(batch)))
	}
}

func changesOf(batch []pendingWrite) (changes kit.Changes) {
	for _, w := range batch {
		if w.hasEffect {
			changes.AddCall(w.call, nil)
		}
	}
	return changes
}

// unconfirmed marks the changes of writes that have failed here, but that the group may have made
// all the same. No other server knows who has asked for them, so they must go on record here.
func unconfirmed(changes kit.Changes) kit.Changes {
	const note = "unconfirmed, so it may not have taken effect"
	for i := range changes {
		c := &changes[i]
		c.Detail = strings.TrimPrefix(c.Detail+"; "+note, "; ")
		c.Attributes = append(c.Attributes, slog.String("outcome", note))
	}
	return changes
}

// answer takes the failure of the whole batch, or nil.
func (w pendingWrite) answer(failure *messages.Error) {
	if refusal := cmp.Or(failure, w.refusal); refusal != nil {
		w.call.Answer(new(*refusal)) // Each caller owns its reply.
	} else {
		w.call.Answer(&messages.Done{})
	}
}

func (a *kvActor) store(next *draft) *messages.Error {
	var err error
	if len(next.writes) > 0 {
		err = a.saveAndPublish(next)
	} else {
		err = a.disk.Repair() // A write that makes no difference is also acknowledged as being on disk.
	}
	if err != nil {
		return messages.ErrFailed.With("the change cannot be stored: " + err.Error())
	}
	return nil
}

// saveAndPublish must be followed by emit, unless it fails.
func (a *kvActor) saveAndPublish(next *draft) error {
	if err := a.disk.SaveKV(next.Stored()); err != nil {
		return err
	}
	a.state.Publish(next.finish())
	return nil
}

func (a *kvActor) emit(published *draft, changes kit.Changes) {
	if len(published.writes) > 0 || len(changes) > 0 {
		a.family.Emit(&Event{Changes: changes, View: a.state.Load(), Writes: published.writes})
	}
}
