package routing

import (
	"github.com/actor-namesrv/namesrv/actors/routing/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

func (s *step) grantLease(m *member) {
	if old := s.brokers.Get(m.key()); old == nil || old.Channel != s.Channel {
		s.endLease(m.key())
		cow.Include(s.epoch, &s.brokersOn, s.Channel, m.key())
	}
	s.Leases = append(s.Leases, LeaseRef{m.key(), s.Channel})
	s.brokers.Put(s.epoch, m.key(), &liveness{Lease: Lease{s.Channel, s.Now, s.Now.Add(m.Timeout)}, member: m})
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
	return &messages.VersionStatus{Changed: s.askForAllTopics(m) || m.Provisional || m.Version != r.Version, Stored: new(m.Version)}
}

// Expire removes a broker whose lease on env.Channel has run out. If a
// heartbeat or a registration has overtaken the timeout, it only lists the
// lease to be timed again.
func (t *Tables) Expire(broker BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	if live := t.brokers.Get(broker); live != nil && live.Channel == env.Channel && !env.Now.Before(live.Deadline) {
		s.remove(broker, messages.ReasonTimeout)
	} else {
		s.Leases = append(s.Leases, LeaseRef{broker, env.Channel})
	}
	return s.Outcome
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
			s.remove(broker, messages.ReasonDisconnected)
		}
	}
	return s.Outcome
}
