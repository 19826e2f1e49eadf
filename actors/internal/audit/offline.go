package audit

import (
	"errors"
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Append adds an entry to the saved trail of a stopped server. A damaged trail is set aside, as at a start.
func Append(store *persistence.Store, entry messages.AuditEntry) error {
	var trail View
	damage := store.LoadAudit(trail.Decode)
	entry.Time = entryTime()
	payload, err := trail.with([]messages.AuditEntry{entry}).Encode()
	if err == nil {
		err = store.SaveAudit(payload, time.Now())
	}
	if err := errors.Join(damage, err); err != nil {
		return fmt.Errorf("the audit trail: %w", err)
	}
	return nil
}
