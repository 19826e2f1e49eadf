// Package kv is the KVActor, which alone changes the config. A write is
// published and acknowledged only once it is on disk.
package kv

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Change is a View that has been published, and the writes that led to it.
type Change struct {
	View   *View
	Writes []Write
}

// Listener is told of each Change, on the KVActor, so it must not block.
type Listener func(Change)

// commitDue queues up behind the writes that are in the mailbox already, so
// that they all share one snapshot.
type commitDue struct{ kit.Internal }

// repairDue comes at intervals, so that a snapshot which is deleted is not missed
// until the next start.
type repairDue struct{ kit.Internal }

const repairInterval = 2 * time.Second

// Disk is where the config is kept.
type Disk interface {
	// SaveKV returns once its arguments are on disk.
	SaveKV(persistence.KV, persistence.Membership) error
	// Repair returns once what was last saved is on disk, even if it has been deleted.
	Repair() error
}

type kvActor struct {
	state     kit.Writer[View]
	settings  kit.Reader[messages.Settings]
	disk      Disk
	peers     *peering.Slot
	trail     audit.Trail
	listeners []Listener
	log       *zap.Logger
	waiting   []*kit.Call
}

// Add adds the KVActor to a family.
func Add(family *kit.Family, state kit.Writer[View], settings kit.Reader[messages.Settings], disk Disk, peers *peering.Slot, trail audit.Trail, listeners ...Listener) {
	a := &kvActor{state: state, settings: settings, disk: disk, peers: peers, trail: trail, listeners: listeners, log: family.Log}
	family.Add(string(messages.OwnerKV), a, func(request messages.Request) kit.Work {
		view := state.Load()
		return func() messages.Reply { return view.answer(request) }
	})
}

func (a *kvActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		if a.waiting = append(a.waiting, message); len(a.waiting) == 1 {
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

// Commit stores the gathered writes with one snapshot, and answers them.
func (a *kvActor) Commit() {
	batch := a.waiting
	if len(batch) == 0 {
		return
	}
	a.waiting = nil
	// The callers are answered even after a panic, with what is true by then.
	outcome := func(int) messages.Reply { return kit.PanicReply() }
	defer func() {
		for i, c := range batch {
			c.Answer(outcome(i))
		}
	}()

	next, replies := a.state.Load().newDraft(), make([]messages.Reply, len(batch))
	for i, c := range batch {
		replies[i] = next.apply(c.Request, a.settings.Load())
	}
	var refusal *messages.Error
	if a.settings.Load().ReplicateKV {
		refusal = a.replicate(batch, replies)
	} else {
		refusal = a.store(next)
	}
	if refusal != nil {
		outcome = func(int) messages.Reply { return new(*refusal) }
		a.log.Error("cannot store KV; the writes were refused", zap.Int("writes", len(batch)), zap.Error(refusal))
		return
	}
	outcome = func(i int) messages.Reply { return replies[i] }
	for i, c := range batch {
		if _, done := replies[i].(*messages.Done); done {
			a.logWrite(c)
		}
	}
}

func (a *kvActor) store(next *draft) *messages.Error {
	save := func() error { return a.publish(next) }
	if len(next.writes) == 0 { // A write that makes no difference is acknowledged too.
		save = a.disk.Repair
	}
	if err := save(); err != nil {
		return messages.ErrFailed.With("the change cannot be stored: " + err.Error())
	}
	return nil
}

func (a *kvActor) publish(next *draft) error {
	if err := a.disk.SaveKV(next.Stored()); err != nil {
		return err
	}
	view := new(next.View)
	view.index()
	if a.state.Publish(view); len(next.writes) > 0 {
		for _, listener := range a.listeners {
			listener(Change{view, next.writes})
		}
	}
	return nil
}

func (a *kvActor) logWrite(c *kit.Call) {
	note := func(message string, kind, ifDrain messages.AuditKind, namespace, key string) {
		if namespace == messages.DrainedNamespace {
			a.trail.RecordCall(c, ifDrain, key, "")
		} else {
			a.trail.RecordCall(c, kind, namespace, key)
		}
		a.log.Info(message, zap.String("namespace", namespace), zap.String("key", key), c.CallerField())
	}
	switch r := c.Request.(type) {
	case *messages.PutKV:
		note("put KV", messages.AuditPutKV, messages.AuditDrain, r.Namespace, r.Key)
	case *messages.DeleteKV:
		note("delete KV", messages.AuditDeleteKV, messages.AuditUndrain, r.Namespace, r.Key)
	}
}
