package actors

import (
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/folder"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Stats is a name server's counters. The maps' keys are fixed.
type Stats struct {
	Channels     int            // It counts the live sessions that have registered a broker.
	Watches      int            // It counts the live watches.
	MailboxDepth map[string]int // Like Late and Restarts, it has an entry for each actor.
	// Late says for how long each actor has been a second or more behind its mailbox.
	Late           map[string]time.Duration
	Restarts       map[string]uint64          // It counts recovered panics.
	Departures     map[messages.Reason]uint64 // It counts removed brokers.
	KVSnapshots    SnapshotStats
	RouteSnapshots SnapshotStats
	AuditSnapshots SnapshotStats
	ReadOnly       bool // The data folder cannot be written to, so KV writes are refused.
}

// SnapshotStats counts attempts to write one kind of snapshot.
type SnapshotStats struct {
	Attempts uint64
	Failures uint64
	Time     time.Duration // It is the sum over all attempts.
}

// Stats returns the current counters.
func (ns *NameServer) Stats() Stats {
	stats := Stats{
		Channels: int(ns.openChannels.Load()), Watches: ns.watches.Count(), ReadOnly: ns.folder.IsReadOnly(),
		MailboxDepth: map[string]int{}, Late: map[string]time.Duration{}, Restarts: map[string]uint64{},
		Departures: map[messages.Reason]uint64{}, KVSnapshots: statsOf(&ns.folder.KVSaves),
		RouteSnapshots: statsOf(&ns.folder.RouteSaves), AuditSnapshots: statsOf(&ns.folder.AuditSaves),
	}
	for _, member := range ns.family.Members() {
		name := member.Name()
		stats.MailboxDepth[name] = member.MailboxDepth()
		stats.Late[name] = member.Late()
		stats.Restarts[name] = member.Restarts()
	}
	for reason, count := range ns.departures {
		stats.Departures[reason] = count.Load()
	}
	return stats
}

func statsOf(c *folder.Counter) SnapshotStats {
	return SnapshotStats{c.Attempts.Load(), c.Failures.Load(), time.Duration(c.Nanoseconds.Load())}
}

// countDepartures must be called before the family starts.
func (ns *NameServer) countDepartures() {
	ns.departures = map[messages.Reason]*atomic.Uint64{
		messages.ReasonUnregistered: {}, messages.ReasonDisconnected: {}, messages.ReasonTimeout: {},
		messages.ReasonReplaced: {}, messages.ReasonStale: {}, messages.ReasonMoved: {}, messages.ReasonWithdrawn: {},
	}
	ns.family.Listen(func(event kit.Event) {
		for _, change := range event.Described() {
			if change.Kind == messages.AuditLeft {
				ns.departures[change.Reason].Add(1)
			}
		}
	})
}
