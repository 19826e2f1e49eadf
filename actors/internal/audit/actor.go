// Package audit is the AuditActor, which keeps what has happened and who did it.
package audit

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// record brings the entries of one event.
type record struct {
	kit.Task
	entries []messages.AuditEntry
}

type auditActor struct{ state kit.Writer[View] }

// Add adds the AuditActor to a family. It listens to every owner, and none waits for it.
func Add(family *kit.Family, restored *View) kit.Reader[View] {
	state, reader := kit.NewState(restored)
	self := family.Add(string(messages.OwnerAudit), &auditActor{state}, kit.ReadFrom(reader, (*View).answer))
	family.Listen(func(event kit.Event) {
		var entries []messages.AuditEntry
		for _, change := range event.Described() {
			if change.Kind != "" {
				change.Time = time.Now().UTC().Truncate(time.Millisecond)
				entries = append(entries, change.AuditEntry)
			}
		}
		if len(entries) > 0 {
			self.SendBeforeStop(&record{entries: entries})
		}
	})
	return reader
}

func (a *auditActor) Receive(ctx actor.Context) {
	if message, ok := ctx.Message().(*record); ok {
		a.state.Publish(a.state.Load().with(message.entries))
		message.Finish(nil)
	}
}
