package actors

import (
	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/messages"
)

// flush asks the KVActor to commit the writes that it has gathered.
type flush struct{ internal }

// kvActor alone changes the config. A write is published and acknowledged only
// once it is on disk; writes that queue up meanwhile share the next snapshot.
type kvActor struct {
	*core
	waiting []*call
}

func (a *kvActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *call:
		if kindOf(message.request) == kvRead {
			a.flush() // A sender's read must see its earlier writes.
			message.answer(a.query(message.request))
			return
		}
		// The flush queues up behind the writes that are in the mailbox already.
		if a.waiting = append(a.waiting, message); len(a.waiting) == 1 {
			ctx.Send(ctx.Self(), &flush{})
		}
	case *flush:
		a.flush()
	}
}

func (a *kvActor) flush() {
	batch := a.waiting
	if len(batch) == 0 {
		return
	}
	a.waiting = nil
	// The callers are answered even after a panic, with what is true by then.
	outcome := func(int) messages.Reply { return panicReply() }
	defer func() {
		for i, c := range batch {
			c.answer(outcome(i))
		}
	}()

	draft, replies := a.kv.Load().draft(), make([]messages.Reply, len(batch))
	for i, c := range batch {
		replies[i] = draft.apply(c.request, a.settings.Load())
	}
	if err := a.commit(draft); err != nil {
		outcome = func(int) messages.Reply {
			return messages.ErrFailed.With("the change cannot be stored: " + err.Error())
		}
		a.log.Error("cannot store KV; the writes were refused", zap.Int("writes", len(batch)), zap.Error(err))
		return
	}
	outcome = func(i int) messages.Reply { return replies[i] }
	for i, c := range batch {
		if _, done := replies[i].(*messages.Done); done {
			a.logWrite(c)
		}
	}
}

func (a *kvActor) commit(draft *kvDraft) error {
	if len(draft.changes) == 0 {
		return nil
	}
	if a.store != nil {
		if err := a.meters.kvSnapshots.measure(func() error { return a.store.SaveKV(draft.namespaces) }); err != nil {
			return err
		}
	}
	view := new(draft.kvView)
	a.kv.Store(view)
	a.announce(&kvChanged{view: view, changes: draft.changes})
	return nil
}

func (a *kvActor) logWrite(c *call) {
	switch r := c.request.(type) {
	case *messages.PutKV:
		a.log.Info("put KV", zap.String("namespace", r.Namespace), zap.String("key", r.Key), c.callerField())
	case *messages.DeleteKV:
		a.log.Info("delete KV", zap.String("namespace", r.Namespace), zap.String("key", r.Key), c.callerField())
	}
}
