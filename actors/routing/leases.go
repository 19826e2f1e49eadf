package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

func (s *step) grantLease(m *member) {
	s.hold(&liveness{Lease: Lease{s.Channel, s.Now, s.Now.Add(m.Timeout)}, member: m})
}

func (s *step) holdUnheard(m *member, knownAt, deadline time.Time) {
	s.hold(&liveness{Lease: Lease{0, s.Now, deadline}, member: m, unheard: true, knownAt: knownAt})
}

func (s *step) holdSecondHand(m *member, lost loss) {
	s.hold(&liveness{Lease: Lease{PeerChannel, s.Now, s.Now.Add(m.Timeout)}, member: m, lost: lost})
}

func (s *step) hold(live *liveness) {
	key := live.member.key()
	old := s.brokers.Get(key)
	isNew := old == nil || old.Channel != live.Channel
	if isNew {
		s.endLease(key)
		cow.Include(s.epoch, &s.brokersOn, live.Channel, key)
	}
	// A running timer finds a later deadline by itself. Not waking its actor takes 15% off
	// the processor time of a lone caller's mix of reads and writes.
	isExtended := !isNew && s.Now.Before(old.Deadline) && !live.Deadline.Before(old.Deadline)
	if live.Channel != PeerChannel && !isExtended {
		s.Leases = append(s.Leases, LeaseRef{key, live.Channel})
	}
	s.brokers.Put(s.epoch, key, live)
}

func (s *step) endLease(broker BrokerKey) {
	if live := s.brokers.Get(broker); live != nil {
		s.Leases = append(s.Leases, LeaseRef{broker, live.Channel})
		s.brokers.Delete(s.epoch, broker)
		cow.Exclude(s.epoch, &s.brokersOn, live.Channel, broker)
	}
}

// renew extends a lease and leaves it on its channel. It returns nil for an
// unknown broker.
func (s *step) renew(broker BrokerKey) *member {
	m := s.member(broker)
	if m != nil {
		live := *s.brokers.Get(broker)
		live.LastSeen, live.Deadline, live.unheard = s.Now, s.Now.Add(m.Timeout), false
		s.brokers.Put(s.epoch, m.key(), &live)
	}
	return m
}

func (s *step) queryDataVersion(r *messages.QueryDataVersion) *messages.VersionStatus {
	m := s.renew(BrokerKey{r.Cluster, r.Addr})
	if m == nil {
		return &messages.VersionStatus{Changed: true}
	}
	return &messages.VersionStatus{Changed: s.askForAllTopics(m) || !m.isFirstHand() || m.Version != r.Version, Stored: new(m.Version)}
}

// Expire removes a broker whose lease on env.Channel has run out. If a
// heartbeat or a registration has overtaken the timeout, it only lists the
// lease to be timed again.
func (t *Tables) Expire(broker BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	if live := t.brokers.Get(broker); live != nil && live.Channel == env.Channel && !env.Now.Before(live.Deadline) {
		s.lose(broker, messages.ReasonTimeout)
	} else {
		s.Leases = append(s.Leases, LeaseRef{broker, env.Channel})
	}
	return s.outcome()
}

// Disconnect removes the brokers whose latest registration came through
// env.Channel.
func (t *Tables) Disconnect(env Env) Outcome { return t.DisconnectSome(t.BrokersOn(env.Channel), env) }

// DisconnectSome is Disconnect for only some of the channel's brokers. It spares
// any that have since registered through another.
func (t *Tables) DisconnectSome(brokers []BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	for _, broker := range brokers {
		if live := t.brokers.Get(broker); live != nil && live.Channel == env.Channel {
			s.lose(broker, messages.ReasonDisconnected)
		}
	}
	return s.outcome()
}
