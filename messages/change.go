package messages

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
)

// Change describes one thing that has happened to a server's state, for its log and its audit
// trail. It is for this module's own use; a host has [Watch] and [ListAudit].
type Change struct {
	// AuditEntry has no Kind if the change is only logged. The trail sets its Time.
	AuditEntry
	Message    string // It is that of the line in the log.
	Attributes []slog.Attr
	IsWarning  bool
}

// describer is a request that says what it has changed. The reply is no refusal, but may be nil.
type describer interface {
	change(Reply) Change
}

// ChangeOf describes a request that has had an effect. It is for this module's own use. It reports
// false for one that has no description of its own, such as a registration.
func ChangeOf(request Request, reply Reply) (Change, bool) {
	d, ok := request.(describer)
	if !ok {
		return Change{}, false
	}
	return d.change(reply), true
}

func audited(kind AuditKind, subject, detail string) Change {
	return Change{AuditEntry: AuditEntry{Kind: kind, Subject: subject, Detail: detail}}
}

func (c Change) logged(message string, attributes ...slog.Attr) Change {
	c.Message, c.Attributes = message, attributes
	return c
}

// Change describes the broker's arrival in its group, or at a new id.
func (b Broker) Change() Change {
	change := audited(AuditJoined, b.Group, b.describe()).logged("broker joined", b.attributes()...)
	change.Broker = &b
	return change
}

// Change describes the departure.
func (d Departure) Change() Change {
	b := d.Broker
	attributes := append(b.attributes(), slog.String("reason", string(d.Reason)))
	change := audited(AuditLeft, b.Group, b.describe()+": "+string(d.Reason)).logged("broker left", attributes...)
	change.Broker, change.Reason, change.IsWarning = &b, d.Reason, d.Reason == ReasonTimeout
	return change
}

func (b Broker) describe() string {
	text := fmt.Sprintf("slave %d at %s", b.ID, b.Addr)
	if b.ID == MasterID {
		text = "master at " + b.Addr
	}
	if b.Via != "" {
		text += ", via " + b.Via
	}
	return text
}

func (b Broker) attributes() []slog.Attr {
	attributes := []slog.Attr{
		slog.String("cluster", b.Cluster), slog.String("group", b.Group),
		slog.Int64("id", b.ID), slog.String("addr", b.Addr),
	}
	if b.Via != "" {
		attributes = append(attributes, slog.String("via", b.Via))
	}
	return attributes
}

func (r *UpdateSettings) change(Reply) Change {
	keys := slices.Sorted(maps.Keys(r.Changes))
	var lines []string
	for _, key := range keys {
		lines = append(lines, key+"="+r.Changes[key])
	}
	return audited(AuditSettings, strings.Join(keys, ", "), strings.Join(lines, " ")).
		logged("update settings", slog.Any("changes", lines))
}
