package routing

import (
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A peer that is paused goes on claiming brokers that have died. So when this server or any peer
// stops hearing a broker, the remaining claims on it are in doubt until their peers confirm them.

const (
	// confirmTimeout is how long a claim that is in doubt still counts.
	confirmTimeout = 250 * time.Millisecond
	// resumeTime is how long a peer gets to notice a broker's end. A peer that has missed
	// confirmTimeout may just have resumed from a pause, with the broker's close still unread. So a
	// late snapshot confirms a claim only if it is from more than this long after the doubt began.
	resumeTime = time.Second
)

// doubt is the time in which a peer must confirm its claim on a broker.
type doubt struct {
	since time.Time // The peer's snapshot must be from this time or later.
	until time.Time // The snapshot must arrive before this time.
}

// lostContact records why and when this server stopped hearing a broker. If the peers withdraw their
// claims soon after, the broker's departure is reported with this reason.
type lostContact struct {
	reason messages.Reason
	at     time.Time
}

// reasonAt returns the reason if it is recent enough to explain a removal now, and "" otherwise.
func (l lostContact) reasonAt(now time.Time) messages.Reason {
	if now.Sub(l.at) > resumeTime {
		return ""
	}
	return l.reason
}

// stopHearing handles a broker that has unregistered, disconnected or timed out here. It becomes
// second-hand if a peer claims it, and is removed otherwise.
func (s *step) stopHearing(broker BrokerKey, reason messages.Reason) {
	s.doubt(broker)
	m := s.member(broker)
	if m == nil || m.isSecondHand() {
		return
	}
	best := s.bestClaim(broker)
	if best.member == nil {
		s.remove(broker, reason)
		return
	}
	s.grantSecondHandLease(s.setSource(m, best.peer), lostContact{reason, s.Now})
	s.markBrokerDirty(broker)
}

// doubt puts every claim on a broker in doubt. A claim that is already in doubt keeps its deadline.
func (s *step) doubt(broker BrokerKey) {
	for _, p := range s.peers {
		if !p.view.hears(broker) {
			continue
		}
		d := doubt{s.Now, s.Now.Add(confirmTimeout)}
		if _, earlier, isDoubted := p.doubts.Entry(broker); isDoubted {
			d.until = earlier.until
		}
		s.editPeer(p.name).doubts.Put(s.epoch, broker, d)
		s.Doubted, s.ReconsiderAt = append(s.Doubted, broker), s.Now.Add(confirmTimeout)
	}
}

// confirm ends the doubts that the peer's latest snapshot answers. p must come from editPeer.
func (s *step) confirm(p *peer) {
	for _, broker := range slices.Collect(p.doubts.Keys()) {
		d := p.doubts.Get(broker)
		isInTime := !p.AsOf.Before(d.since) && s.Now.Before(d.until)
		hasCaughtUp := p.AsOf.After(d.since.Add(resumeTime))
		if isInTime || hasCaughtUp {
			p.doubts.Delete(s.epoch, broker)
			s.markBrokerDirty(broker)
		}
	}
}

// Reconsider drops the claims on [Outcome.Doubted] that no peer has confirmed in time.
func (t *Tables) Reconsider(doubted []BrokerKey, env Env) Outcome {
	s := step{Tables: t, Env: env}
	for _, broker := range doubted {
		t.markBrokerDirty(broker)
	}
	return s.outcome()
}
