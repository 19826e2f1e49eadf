// Package audit is the AuditActor, which keeps what has happened and who did it.
package audit

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// happened brings the entries of one event.
type happened struct {
	kit.Internal
	entries  []messages.AuditEntry
	recorded func()
}

type auditActor struct{ state kit.Writer[View] }

// Add adds the AuditActor to a family. It listens to every owner, and none waits for it.
func Add(family *kit.Family, state kit.Writer[View]) {
	self := family.Add(string(messages.OwnerAudit), &auditActor{state}, func(request messages.Request) kit.Work {
		view := state.Load()
		return func() messages.Reply { return view.answer(request) }
	})
	family.Listen(func(event kit.Event) {
		if entries := entriesOf(event); len(entries) > 0 {
			self.Send(&happened{entries: entries, recorded: family.PutOffStop()})
		}
	})
}

func entriesOf(event kit.Event) (entries []messages.AuditEntry) {
	for _, change := range event.Described() {
		if change.Kind != "" {
			change.Time = time.Now().UTC().Truncate(time.Millisecond)
			entries = append(entries, change.AuditEntry)
		}
	}
	return entries
}

func (a *auditActor) Receive(ctx actor.Context) {
	if message, ok := ctx.Message().(*happened); ok {
		a.state.Publish(a.state.Load().with(message.entries))
		message.recorded()
	}
}
