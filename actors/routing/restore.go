package routing

import (
	"errors"
	"fmt"
	"time"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// sweepDelay lets all parts of a split registration arrive, with retries.
const sweepDelay = 120 * time.Second

// Restore rebuilds the View that [View.MarshalBinary] saved. Its brokers are
// provisional, on channel 0, and were last seen now.
func Restore(data []byte, now time.Time) (*View, error) {
	saved, err := codec.Decode[savedTables](data)
	if err != nil {
		return nil, err
	}
	s := step{Tables: &Tables{}, Env: Env{Now: now}}
	s.lastTenure = tenure(saved.LastTerm)
	for _, g := range saved.Groups {
		if err := s.restoreGroup(g); err != nil {
			return nil, fmt.Errorf("group %q: %w", g.Name, err)
		}
	}
	queues := make([]unique.Handle[queue], len(saved.Queues))
	for i, q := range saved.Queues {
		if s.groups.get(q.Group) == nil {
			return nil, fmt.Errorf("queues on the unknown group %q", q.Group)
		}
		queues[i] = unique.Make(q.restore())
	}
	for _, l := range saved.Layouts {
		if err := s.restoreLayout(l, queues); err != nil {
			return nil, err
		}
	}
	for _, m := range saved.Mappings {
		s.storeMappings(&messages.RegisterBroker{Mappings: []messages.Mapping{m.restore()}})
	}
	s.dropOrphanMappings()
	return s.Freeze(), nil
}

func (s *step) restoreGroup(saved savedGroup) error {
	if len(saved.Members) == 0 || s.groups.get(saved.Name) != nil {
		return errors.New("it is empty or repeated")
	}
	g := &group{name: saved.Name, cluster: saved.Cluster, zone: saved.Zone, actingMaster: saved.ActingMaster, restored: true}
	for _, savedMember := range saved.Members {
		m := savedMember.restore(g.name)
		if g.holder(m.ID) != nil || g.at(m.Addr) != nil || s.brokers.get(m.key()) != nil ||
			m.Timeout <= 0 || m.tenure == 0 || m.tenure > s.lastTenure {
			return fmt.Errorf("broker %q is repeated or invalid", m.Addr)
		}
		g.add(m)
		s.grantLease(m)
	}
	s.putGroup(g)
	return nil
}

func (t *Tables) restoreLayout(saved savedLayout, queues []unique.Handle[queue]) error {
	l := &layout{make([]unique.Handle[queue], len(saved.Queues))}
	for i, n := range saved.Queues {
		if n < 0 || n >= len(queues) || i > 0 && l.queues[i-1].Value().Group >= queues[n].Value().Group {
			return errors.New("a topic's queues are unknown or out of order")
		}
		l.queues[i] = queues[n]
	}
	if len(l.queues) == 0 {
		return errors.New("a topic has no queues")
	}
	for _, topic := range saved.Topics {
		t.topics.set(topic, l)
	}
	return nil
}

// Sweep drops the restored queues that a group's master has not declared, if
// the time named by [Outcome.SweepAt] has come, and returns how many. They
// belong to topics that were deleted while the server was down.
func (t *Tables) Sweep(group string, now time.Time) (dropped int) {
	g := t.groups.get(group)
	if g == nil || g.sweepAt.IsZero() || now.Before(g.sweepAt) {
		return 0
	}
	g = g.clone()
	g.restored, g.sweepAt = false, time.Time{}
	t.putGroup(g)
	t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		if q.restored {
			dropped++
		}
		return q, !q.restored
	})
	return dropped
}
