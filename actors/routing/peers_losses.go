package routing

import (
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A peer's claim stands until the peer withdraws it or its link is found dead. No timer ends it,
// because clients keep a route for 30 s: dropping a live broker for a moment does more harm than
// keeping a dead one for a few seconds.

// withdrawalTime is how long a peer gets to withdraw its claim on a dead broker. A claim that stands
// longer shows that the broker is alive, and has only lost its connection to this server.
const withdrawalTime = time.Second

// lostContact records why and when this server stopped hearing a broker, for as long as that may
// have been the broker's end. If the claims on it then go, it departs with this reason.
type lostContact struct {
	reason messages.Reason
	at     time.Time
}

// stopHearing handles a broker that has unregistered, disconnected or timed out here. It becomes
// second-hand if a peer claims it, and is removed otherwise.
func (s *step) stopHearing(broker BrokerKey, reason messages.Reason) {
	m := s.member(broker)
	if m == nil {
		return
	}
	s.urgentChanges++
	s.copied.Delete(s.epoch, broker)
	best := s.bestClaim(broker)
	if best.member == nil {
		s.remove(broker, reason)
		return
	}
	if !m.isSecondHand() {
		m = s.setSource(m, best.peer)
	}
	s.grantSecondHandLease(m, lostContact{reason, s.Now})
	s.markBrokerDirty(broker)
}

// noteSurvivors clears the lostContact of each broker that the peer still claims well after it.
func (s *step) noteSurvivors(p *peer) {
	for broker := range s.brokersOn.Get(PeerChannel).Keys() {
		live := s.brokers.Get(broker)
		if live.lost.reason != "" && p.AsOf.After(live.lost.at.Add(withdrawalTime)) && p.view.hears(broker) {
			s.grantSecondHandLease(live.member, lostContact{})
		}
	}
}

// LosePeer forgets a peer whose link is dead. Of the brokers that were known only through it, those
// whose end this server has seen go at once. The others may well be alive, so they become
// provisional and stay until their own timeouts end.
func (t *Tables) LosePeer(name string, env Env) Outcome {
	s := step{Tables: t, Env: env}
	former := *t.editPeer(name)
	t.peers = slices.DeleteFunc(t.peers, func(p peer) bool { return p.name == name })
	for _, broker := range t.BrokersOn(PeerChannel) {
		live := t.brokers.Get(broker)
		t.markBrokerDirty(broker)
		if live.lost.reason == "" && former.view.hears(broker) && s.bestClaim(broker).member == nil {
			s.grantUnheardLease(s.setSource(live.member, ""), s.Now, s.Now.Add(live.member.Timeout))
		}
	}
	// Another peer's claim may apply now, where the lost peer's claim used to win.
	for broker := range former.view.brokers.Keys() {
		t.markBrokerDirty(broker)
	}
	return s.outcome()
}

// setSource makes a member second-hand through the named peer, or provisional if the name is empty.
// No route changes. The caller must grant a lease to the member that is returned.
func (s *step) setSource(old *member, peer string) *member {
	m := *old
	m.Via, m.Provisional = peer, peer == ""
	g := s.groups.Get(old.Group).clone()
	g.drop(old)
	g.add(&m)
	s.putGroup(g)
	return &m
}
