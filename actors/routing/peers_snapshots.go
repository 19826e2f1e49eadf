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
	name string
	// unsettled has the keys of the peer's commands that must be tried again. Views share it.
	unsettled []commandKey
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
	for _, broker := range cow.Changed(before.view.brokers, snapshot.view.brokers) {
		t.markBrokerDirty(broker)
	}
	if !snapshot.AsOf.Equal(before.AsOf) {
		s.noteSurvivors(p)
		// The peer may now have been running long enough to overrule the provisional brokers.
		for broker := range t.brokersOn.Get(0).Keys() {
			t.markBrokerDirty(broker)
		}
	}
	t.clockAhead = max(t.clockAhead, snapshot.view.clockAhead)
	s.followChanges(name, before.view, snapshot.view)
	s.takeCommands(name, before.view)
	if snapshot.Inherit {
		s.inherit(t.peerNamed(name))
	}
	return s.outcome()
}
