package routing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// A broker is in the tables while this server hears it first-hand, or a peer claims to. A peer claims
// only the brokers that it hears itself, so peers cannot keep a dead broker alive between them.

// PeerChannel is the channel of every second-hand broker's lease. The caller must not set timers for
// those leases, because they end when the peer withdraws its claim.
const PeerChannel Channel = math.MaxUint64

// PeerSnapshot is a copy of a peer's tables. Get one from [Mirror.PeerSnapshot], and set its exported
// fields before passing it to [Tables.Hear].
type PeerSnapshot struct {
	view *View
	// AsOf is a time at which the peer was running, and had no changes that this snapshot lacks.
	AsOf time.Time
	// KnowsSince, if set, is the time since which the peer would have learnt of any live broker. A
	// broker that the peer lacks is then taken to be gone, even if older data on disk has it.
	KnowsSince time.Time
	// Inherit asks to also take the brokers that the peer has but does not claim. A starting server
	// sets it once for each peer. Those brokers become provisional here.
	Inherit bool
}

// peer is a server that this one follows, with its latest snapshot. A broker in that snapshot is
// marked Provisional unless the peer claims it.
type peer struct {
	PeerSnapshot
	name   string
	doubts cow.Map[BrokerKey, doubt]
}

// claimOn returns the peer's entry for a broker. It returns nil if the peer does not claim the
// broker, or has failed to confirm the claim in time.
func (p *peer) claimOn(broker BrokerKey, now time.Time) *member {
	_, d, isDoubted := p.doubts.Entry(broker)
	isOverdue := isDoubted && !now.Before(d.until)
	if isOverdue || !p.view.hears(broker) {
		return nil
	}
	return p.view.member(broker)
}

// hears reports whether v has a broker first-hand.
func (v *View) hears(broker BrokerKey) bool {
	m := v.member(broker)
	return m != nil && m.isFirstHand()
}

// isNewerThan reports whether the peer has been running long enough to overrule data from the time
// knownAt. It has if it was already running then, or if every live broker has had time to register
// with it.
func (p *peer) isNewerThan(knownAt, now time.Time) bool {
	if knownAt.IsZero() || p.KnowsSince.IsZero() {
		return false
	}
	return !p.KnowsSince.After(knownAt) || now.Sub(p.KnowsSince) > longestRegistrationPeriod
}

// editPeer returns the named peer, and adds it if it is new. It copies the list of peers, which Views
// share, so the caller may change the peer until the next call.
func (t *Tables) editPeer(name string) *peer {
	t.peers = slices.Clone(t.peers)
	i, found := slices.BinarySearchFunc(t.peers, name, func(p peer, name string) int {
		return cmp.Compare(p.name, name)
	})
	if !found {
		t.peers = slices.Insert(t.peers, i, peer{PeerSnapshot: PeerSnapshot{view: &View{}}, name: name})
	}
	return &t.peers[i]
}

// Hear takes a peer's latest snapshot, and updates the second-hand brokers and their groups' queues.
func (t *Tables) Hear(name string, snapshot PeerSnapshot, env Env) Outcome {
	s := step{Tables: t, Env: env}
	p := t.editPeer(name)
	before := p.PeerSnapshot
	p.PeerSnapshot = snapshot
	for _, group := range cow.Changed(before.view.groups, snapshot.view.groups) {
		t.markDirty(group)
	}
	changed := cow.Changed(before.view.brokers, snapshot.view.brokers)
	for _, broker := range changed {
		t.markBrokerDirty(broker)
		if !snapshot.view.hears(broker) {
			p.doubts.Delete(t.epoch, broker)
		}
	}
	if !snapshot.AsOf.Equal(before.AsOf) {
		s.confirm(p)
		// The peer may now have been running long enough to overrule the provisional brokers.
		for broker := range t.brokersOn.Get(0).Keys() {
			t.markBrokerDirty(broker)
		}
	}
	for _, broker := range changed {
		if before.view.hears(broker) && !snapshot.view.hears(broker) && !t.hears(broker) {
			s.doubt(broker)
		}
	}
	s.reconcile()
	if t.SecondHandCount() > 0 {
		t.followChanges(name, before.view, snapshot.view)
	}
	if snapshot.Inherit {
		s.inherit(t.editPeer(name))
	}
	return s.outcome()
}

// LosePeer forgets a peer that can no longer be reached. The brokers that were known only through it
// may well be alive, so they become provisional and stay until their own timeouts end. env.Channel
// must be 0.
func (t *Tables) LosePeer(name string, env Env) Outcome {
	s := step{Tables: t, Env: env}
	lost := *t.editPeer(name)
	t.peers = slices.DeleteFunc(t.peers, func(p peer) bool { return p.name == name })
	for _, broker := range t.BrokersOn(PeerChannel) {
		m := t.member(broker)
		t.markBrokerDirty(broker)
		_, _, isDoubted := lost.doubts.Entry(broker)
		if lost.view.hears(broker) && !isDoubted && s.bestClaim(broker).member == nil {
			s.grantUnheardLease(s.setSource(m, ""), s.Now, s.Now.Add(m.Timeout))
		}
	}
	// Another peer's claim may apply now, where the lost peer's claim used to win.
	for broker := range lost.view.brokers.Keys() {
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
