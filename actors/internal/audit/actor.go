// Package audit is the AuditActor, which keeps what has happened and who did it.
package audit

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Trail is the AuditActor as the other owners see it. No method waits for it.
type Trail struct {
	family *kit.Family
	ref    *kit.Ref
}

type happened struct {
	kit.Internal
	entries  []messages.AuditEntry
	recorded func()
}

type auditActor struct{ state kit.Writer[View] }

// Add adds the AuditActor to a family.
func Add(family *kit.Family, state kit.Writer[View]) Trail {
	return Trail{family, family.Add(string(messages.OwnerAudit), &auditActor{state}, func(request messages.Request) kit.Work {
		view := state.Load()
		return func() messages.Reply { return view.answer(request) }
	})}
}

func (a *auditActor) Receive(ctx actor.Context) {
	if message, ok := ctx.Message().(*happened); ok {
		a.state.Publish(a.state.Load().with(message.entries))
		message.recorded()
	}
}

// Record keeps the entries, as of now.
func (t Trail) Record(entries ...messages.AuditEntry) {
	if len(entries) == 0 {
		return
	}
	now := time.Now().UTC().Truncate(time.Millisecond)
	for i := range entries {
		entries[i].Time = now
	}
	t.ref.Send(&happened{entries: entries, recorded: t.family.PutOffStop()})
}

// RecordCall records a change that a caller has asked for.
func (t Trail) RecordCall(c *kit.Call, kind messages.AuditKind, subject, detail string) {
	t.Record(messages.AuditEntry{Kind: kind, Subject: subject, Detail: detail, Caller: c.Caller, AccessKey: c.AccessKey})
}
