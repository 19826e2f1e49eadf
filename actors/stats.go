package actors

import (
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Stats is a name server's counters. The maps' keys are fixed.
type Stats struct {
	Channels       int                        // ChannelActors of live sessions.
	Watches        int                        // Live watches.
	MailboxDepth   map[string]int             // By actor.
	Late           map[string]time.Duration   // For how long each actor has been a second or more behind its mailbox.
	Restarts       map[string]uint64          // Recovered panics, by actor.
	Departures     map[messages.Reason]uint64 // Removed brokers.
	KVSnapshots    SnapshotStats
	RouteSnapshots SnapshotStats
	AuditSnapshots SnapshotStats
	ReadOnly       bool // The data folder cannot be written to, so KV writes are refused.
}

// SnapshotStats counts attempts to write one kind of snapshot.
type SnapshotStats struct {
	Attempts uint64
	Failures uint64
	Time     time.Duration // Of all attempts.
}

// Stats returns the current counters.
func (ns *NameServer) Stats() Stats {
	c := ns.counters
	stats := Stats{
		Channels: int(c.channels.Load()), Watches: ns.sessions.watches.Count(),
		MailboxDepth: map[string]int{}, Late: map[string]time.Duration{}, Restarts: map[string]uint64{}, Departures: map[messages.Reason]uint64{},
		KVSnapshots: c.kvSaves.read(), RouteSnapshots: c.routeSaves.read(), AuditSnapshots: c.auditSaves.read(), ReadOnly: ns.readOnly(),
	}
	for _, ref := range ns.family.Members() {
		stats.MailboxDepth[ref.Name()], stats.Late[ref.Name()], stats.Restarts[ref.Name()] = ref.MailboxDepth(), ref.Late(), ref.Restarts()
	}
	for reason, count := range c.departures {
		stats.Departures[reason] = count.Load()
	}
	return stats
}

type counters struct {
	channels                        atomic.Int64
	departures                      map[messages.Reason]*atomic.Uint64 // Never written to once made.
	kvSaves, routeSaves, auditSaves saveCounter
}

func newCounters() *counters {
	return &counters{departures: map[messages.Reason]*atomic.Uint64{
		messages.ReasonUnregistered: {}, messages.ReasonDisconnected: {}, messages.ReasonTimeout: {},
		messages.ReasonReplaced: {}, messages.ReasonStale: {}, messages.ReasonMoved: {}, messages.ReasonWithdrawn: {},
	}}
}

func (c *counters) count(event kit.Event) {
	for _, change := range event.Described() {
		if change.Kind == messages.AuditLeft {
			c.departures[change.Reason].Add(1)
		}
	}
}

// saveCounter counts attempts to write one kind of snapshot.
type saveCounter struct {
	attempts, failures atomic.Uint64
	time               atomic.Int64
}

func (s *saveCounter) measure(save func() error) error {
	start := time.Now()
	err := save()
	s.time.Add(int64(time.Since(start)))
	s.attempts.Add(1)
	if err != nil {
		s.failures.Add(1)
	}
	return err
}

func (s *saveCounter) read() SnapshotStats {
	return SnapshotStats{s.attempts.Load(), s.failures.Load(), time.Duration(s.time.Load())}
}
