package audit

import (
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// savedEntry is the stored format: a snapshot is a list of them, the oldest first.
type savedEntry struct {
	UnixMillis int64              `msgpack:"at"`
	Kind       messages.AuditKind `msgpack:"kind"`
	Subject    string             `msgpack:"subject"`
	Detail     string             `msgpack:"detail,omitempty"`
	Caller     string             `msgpack:"caller,omitempty"`
	AccessKey  string             `msgpack:"accessKey,omitempty"`
	Broker     *messages.Broker   `msgpack:"broker,omitempty"`
	Reason     messages.Reason    `msgpack:"reason,omitempty"`
	LastHeard  int64              `msgpack:"lastHeard,omitempty"`
}

// Encode returns a snapshot's payload.
func (v *View) Encode() ([]byte, error) {
	var saved []savedEntry
	for _, e := range slices.Backward(v.latestFirst()) {
		s := savedEntry{e.Time.UnixMilli(), e.Kind, e.Subject, e.Detail, e.Caller, e.AccessKey, e.Broker, e.Reason, 0}
		if !e.LastHeard.IsZero() {
			s.LastHeard = e.LastHeard.UnixMilli()
		}
		saved = append(saved, s)
	}
	return codec.Encode(saved)
}

// Decode is the reverse of [View.Encode]. It fills an empty View that is not yet published.
func (v *View) Decode(payload []byte) error {
	saved, err := codec.Decode[[]savedEntry](payload)
	if err != nil {
		return err
	}
	entries := make([]messages.AuditEntry, len(saved))
	for i, s := range saved {
		entries[i] = messages.AuditEntry{
			Time: time.UnixMilli(s.UnixMillis).UTC(), Kind: s.Kind, Subject: s.Subject, Detail: s.Detail,
			Caller: s.Caller, AccessKey: s.AccessKey, Broker: s.Broker, Reason: s.Reason,
		}
		if s.LastHeard != 0 {
			entries[i].LastHeard = time.UnixMilli(s.LastHeard).UTC()
		}
	}
	*v = *v.with(entries)
	return nil
}
