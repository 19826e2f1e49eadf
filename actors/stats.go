package actors

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/messages"
)

// Stats is a name server's counters. The maps' keys are fixed.
type Stats struct {
	Channels       int                        // ChannelActors of live sessions.
	Watches        int                        // Live watches.
	MailboxDepth   map[string]int             // By actor.
	Restarts       map[string]uint64          // Recovered panics, by actor.
	Departures     map[messages.Reason]uint64 // Removed brokers.
	KVSnapshots    SnapshotStats
	RouteSnapshots SnapshotStats
}

// SnapshotStats counts attempts to write one kind of snapshot.
type SnapshotStats struct {
	Attempts uint64
	Failures uint64
	Time     time.Duration // Of all attempts.
}

// Stats returns the current counters.
func (ns *NameServer) Stats() Stats {
	m := &ns.core.meters
	stats := Stats{
		Channels: int(m.channels.Load()), Watches: int(m.watches.Load()),
		MailboxDepth: map[string]int{}, Restarts: map[string]uint64{}, Departures: map[messages.Reason]uint64{},
		KVSnapshots: m.kvSnapshots.read(), RouteSnapshots: m.routeSnapshots.read(),
	}
	for r := range roleCount {
		stats.Restarts[r.String()] = m.restarts[r].Load()
		if m.mailboxes[r] != nil {
			stats.MailboxDepth[r.String()] = max(m.mailboxes[r].UserMessageCount(), 0)
		}
	}
	for i, reason := range reasons {
		stats.Departures[reason] = m.departures[i].Load()
	}
	return stats
}

type role int

const (
	roleSupervisor role = iota
	roleRoute
	roleKV
	roleSettings
	roleWatch
	roleSnapshot
	roleChannel
	roleCount
)

func (r role) String() string {
	return [...]string{"supervisor", "route", "kv", "settings", "watch", "snapshot", "channel"}[r]
}

var reasons = [...]messages.Reason{
	messages.ReasonUnregistered, messages.ReasonDisconnected, messages.ReasonTimeout,
	messages.ReasonReplaced, messages.ReasonStale, messages.ReasonMoved,
}

type meters struct {
	mailboxes                   [roleCount]actor.Mailbox // Set before Spawn returns.
	restarts                    [roleCount]atomic.Uint64
	departures                  [len(reasons)]atomic.Uint64
	channels, watches           atomic.Int64
	kvSnapshots, routeSnapshots snapshotMeter
}

func (m *meters) countDeparture(reason messages.Reason) {
	m.departures[slices.Index(reasons[:], reason)].Add(1)
}

type snapshotMeter struct {
	attempts, failures atomic.Uint64
	time               atomic.Int64
}

func (m *snapshotMeter) measure(save func() error) error {
	start := time.Now()
	err := save()
	m.time.Add(int64(time.Since(start)))
	m.attempts.Add(1)
	if err != nil {
		m.failures.Add(1)
	}
	return err
}

func (m *snapshotMeter) read() SnapshotStats {
	return SnapshotStats{m.attempts.Load(), m.failures.Load(), time.Duration(m.time.Load())}
}
