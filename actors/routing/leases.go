package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// grantLease starts or extends the lease of a broker that has registered through the step's channel.
func (s *step) grantLease(m *member) {
	s.putLease(&liveness{Lease: Lease{s.Channel, s.Now, s.Now.Add(m.Timeout)}, member: m})
}

// grantUnheardLease starts the lease of a provisional broker that was last known alive at knownAt.
func (s *step) grantUnheardLease(m *member, knownAt, deadline time.Time) {
	s.putLease(&liveness{Lease: Lease{0, s.Now, deadline}, member: m, unheard: true, knownAt: knownAt})
}

func (s *step) grantSecondHandLease(m *member, lost lostContact) {
	s.putLease(&liveness{Lease: Lease{PeerChannel, s.Now, s.Now.Add(m.Timeout)}, member: m, lost: lost})
}

// putLease stores a lease, and lists it in the outcome if the caller must set a timer for it.
func (s *step) putLease(live *liveness) {
	key := live.member.key()
	old := s.brokers.Get(key)
	isNew := old == nil || old.Channel != live.Channel
	if isNew {
		s.endLease(key)
		cow.Include(s.epoch, &s.brokersOn, live.Channel, key)
	}
	// A timer that is already running looks the lease up when it fires, and finds the later deadline.
	// Not waking its actor saves 15% of the processor time of one caller's mix of reads and writes.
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

// queryDataVersion counts as a heartbeat. A reply of Changed makes the broker register again.
func (s *step) queryDataVersion(r *messages.QueryDataVersion) *messages.VersionStatus {
	m := s.renew(BrokerKey{r.Cluster, r.Addr})
	if m == nil {
		return &messages.VersionStatus{Changed: true}
	}
	lacksTopics := s.askForAllTopics(m)
	mustRegister := lacksTopics || !m.isFirstHand() || m.Version != r.Version
	return &messages.VersionStatus{Changed: mustRegister, Stored: new(m.Version)}
}

// Expire removes a broker whose lease on env.Channel has run out. If a
// heartbeat or a registration has overtaken the timeout, it only lists the
// lease to be timed again.
func (t *Tables) Expire(broker BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	live := t.brokers.Get(broker)
	hasExpired := live != nil && live.Channel == env.Channel && !env.Now.Before(live.Deadline)
	if hasExpired {
		s.stopHearing(broker, messages.ReasonTimeout)
	} else {
		s.Leases = append(s.Leases, LeaseRef{broker, env.Channel})
	}
	return s.outcome()
}

// Disconnect removes the brokers whose latest registration came through
// env.Channel.
func (t *Tables) Disconnect(env Env) Outcome { return t.DisconnectSome(t.BrokersOn(env.Channel), env) }

// DisconnectSome is [Tables.Disconnect] for only some of the channel's brokers. It skips any that
// have since registered through another channel.
func (t *Tables) DisconnectSome(brokers []BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	for _, broker := range brokers {
		if live := t.brokers.Get(broker); live != nil && live.Channel == env.Channel {
			s.stopHearing(broker, messages.ReasonDisconnected)
		}
	}
	return s.outcome()
}
