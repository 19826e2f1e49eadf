package routing

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// A broker is in the tables while this server hears it first-hand, or a peer claims
// to. Only first-hand brokers are claimed, so no word goes round in a loop.
//
// A frozen peer goes on claiming the dead. So when anyone stops hearing a broker, the
// remaining claims on it are in doubt until their peers have answered anew.

// PeerChannel holds the leases of second-hand brokers, which are not timed.
const PeerChannel Channel = math.MaxUint64

const (
	// confirmPatience is how long a claim stands while it is in doubt.
	confirmPatience = 250 * time.Millisecond
	// A peer that has missed that time may just have thawed, and not yet have read
	// of the broker's end. Its answers count only from this long after the doubt.
	thawTime = time.Second
	// Every live broker registers within this time.
	longestRegistrationPeriod = time.Minute
)

// PeerSnapshot is what a peer has said so far. It comes from [Mirror.PeerSnapshot].
type PeerSnapshot struct {
	view *View
	// AsOf is a time at which the peer was running, and had no later changes.
	AsOf time.Time
	// KnowsSince, if set, is the time since which the peer would have learnt of any
	// live broker. One that it lacks is then gone, whatever an older snapshot says.
	KnowsSince time.Time
	// Inherit asks for the brokers that the peer has without hearing them, too, as a
	// starting server does. They become provisional here.
	Inherit bool
}

// peer is a server that is being followed.
type peer struct {
	PeerSnapshot
	name   string
	doubts cow.Map[BrokerKey, doubt]
}

type doubt struct {
	since time.Time // An answer must be from no earlier than this,
	until time.Time // and come before this.
}

// claimOn returns the peer's member, if it hears the broker and may be believed.
func (p *peer) claimOn(broker BrokerKey, now time.Time) *member {
	if _, d, isDoubted := p.doubts.Entry(broker); !p.view.hears(broker) || isDoubted && !now.Before(d.until) {
		return nil
	}
	return p.view.member(broker)
}

func (v *View) hears(broker BrokerKey) bool {
	m := v.member(broker)
	return m != nil && m.isFirstHand()
}

// outdates reports whether the peer knows better than word from the time knownAt.
func (p *peer) outdates(knownAt, now time.Time) bool {
	return !knownAt.IsZero() && !p.KnowsSince.IsZero() && (!p.KnowsSince.After(knownAt) || now.Sub(p.KnowsSince) > longestRegistrationPeriod)
}

func (v *View) peers() []peer {
	if v.followed == nil {
		return nil
	}
	return *v.followed
}

// editPeer returns the named peer for changing, and adds it if it is new.
func (t *Tables) editPeer(name string) *peer {
	peers := slices.Clone(t.peers())
	i, found := slices.BinarySearchFunc(peers, name, func(p peer, name string) int { return cmp.Compare(p.name, name) })
	if !found {
		peers = slices.Insert(peers, i, peer{PeerSnapshot: PeerSnapshot{view: &View{}}, name: name})
	}
	t.followed = &peers
	return &peers[i]
}

// Hear takes a peer's latest word.
func (t *Tables) Hear(name string, word PeerSnapshot, env Env) Outcome {
	s := step{Tables: t, Env: env}
	p := t.editPeer(name)
	before := p.PeerSnapshot
	p.PeerSnapshot = word
	for _, group := range cow.Changed(before.view.groups, word.view.groups) {
		t.touch(group)
	}
	changed := cow.Changed(before.view.brokers, word.view.brokers)
	for _, broker := range changed {
		t.touchClaims(broker)
		if !word.view.hears(broker) {
			p.doubts.Delete(t.epoch, broker)
		}
	}
	if !word.AsOf.Equal(before.AsOf) {
		s.confirm(p)
		for broker := range t.brokersOn.Get(0).Keys() { // What outdates them changes with time.
			t.touchClaims(broker)
		}
	}
	for _, broker := range changed {
		if before.view.hears(broker) && !word.view.hears(broker) && !t.hears(broker) {
			s.doubt(broker)
		}
	}
	s.reconcile()
	if t.SecondHandCount() > 0 {
		t.followChanges(name, before.view, word.view)
	}
	if word.Inherit {
		s.inherit(t.editPeer(name))
	}
	return s.outcome()
}

func (s *step) confirm(p *peer) {
	for _, broker := range slices.Collect(p.doubts.Keys()) {
		d := p.doubts.Get(broker)
		if !p.AsOf.Before(d.since) && s.Now.Before(d.until) || p.AsOf.After(d.since.Add(thawTime)) {
			p.doubts.Delete(s.epoch, broker)
			s.touchClaims(broker)
		}
	}
}

// doubt puts every claim on a broker in doubt. That never extends an earlier doubt.
func (s *step) doubt(broker BrokerKey) {
	for _, p := range s.peers() {
		if !p.view.hears(broker) {
			continue
		}
		d := doubt{s.Now, s.Now.Add(confirmPatience)}
		if _, earlier, isDoubted := p.doubts.Entry(broker); isDoubted {
			d.until = earlier.until
		}
		s.editPeer(p.name).doubts.Put(s.epoch, broker, d)
		s.Doubted, s.ReconsiderAt = append(s.Doubted, broker), s.Now.Add(confirmPatience)
	}
}

// Reconsider drops the claims on [Outcome.Doubted] that no peer has confirmed.
func (t *Tables) Reconsider(doubted []BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	for _, broker := range doubted {
		t.touchClaims(broker)
	}
	return s.outcome()
}

// LosePeer forgets a peer's word. The brokers that were known only through it become
// provisional, and run out with their own timeouts. Its env must have channel 0.
func (t *Tables) LosePeer(name string, env Env) Outcome {
	s := step{Tables: t, Env: env}
	lost := *t.editPeer(name)
	t.followed = new(slices.DeleteFunc(t.peers(), func(p peer) bool { return p.name == name }))
	for _, broker := range t.BrokersOn(PeerChannel) {
		m := t.member(broker)
		t.touchClaims(broker)
		_, _, isDoubted := lost.doubts.Entry(broker)
		if lost.view.hears(broker) && !isDoubted && s.bestClaim(broker).member == nil {
			s.holdUnheard(s.restate(m, func(b *messages.Broker) { b.Via, b.Provisional = "", true }), s.Now, s.Now.Add(m.Timeout))
		}
	}
	for _, broker := range slices.Collect(lost.view.brokers.Keys()) { // Its claims may have kept others' out.
		t.touchClaims(broker)
	}
	return s.outcome()
}

// lose is for a broker that this server no longer hears. It stays if a peer does.
func (s *step) lose(broker BrokerKey, reason messages.Reason) {
	s.doubt(broker)
	switch m, c := s.member(broker), s.bestClaim(broker); {
	case m == nil || m.isSecondHand():
	case c.member == nil:
		s.remove(broker, reason)
	default:
		s.holdSecondHand(s.restate(m, func(b *messages.Broker) { b.Via, b.Provisional = c.peer, false }), loss{reason, s.Now})
		s.touchClaims(broker)
	}
}

// restate changes how a member is known, and nothing that a route shows.
func (s *step) restate(old *member, change func(*messages.Broker)) *member {
	m, g := *old, s.groups.Get(old.Group).clone()
	change(&m.Broker)
	g.drop(old)
	g.add(&m)
	s.putGroup(g)
	return &m
}
