package election

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// registrationLifetime is how long a broker counts as present after it has tried to register. If it
	// is refused it sends no heartbeat, and tries again within 6 s.
	registrationLifetime = 10 * time.Second
	// sameIDWait is how long a registration with a live member's id waits for that member's next
	// heartbeat. It is more than the second between heartbeats, and less than a broker's timeout of 3 s.
	sameIDWait = 1500 * time.Millisecond
)

// noteRegistration records a broker even if its registration will be refused, because a rebuild has no
// other way to learn of a broker that is starting.
func (s *step) noteRegistration(r *messages.RegisterID) {
	b, g := Broker{r.Cluster, r.Group, r.ID, r.Addr}, s.groups.Get(r.Group)
	p := s.presence(b)
	isRunning := p.isHeard() && (p.channel == s.Channel || !g.has(b))
	if isRunning || s.checkRoom(b) != nil {
		return
	}
	s.noteRestart(b)
	if !g.has(b) {
		s.Alarms = append(s.Alarms, Alarm{b.Group, s.Now.Add(registrationLifetime)})
	}
}

// noteRestart marks a broker as dead until its next heartbeat shows how much of its log it has kept.
func (s *step) noteRestart(b Broker) {
	log := s.presenceOf(s.groups.Get(b.Group), b.ID).lastLog() // It may have had another address.
	log.hasRestarted, log.isHeardSinceStart = true, false
	s.setPresence(b, &presence{
		Broker: b, log: log, death: messages.ElectionRestarted,
		arrivedAt: s.presence(b).presentSince(s.Now), deadline: s.Now.Add(registrationLifetime),
	})
}

// forgetRegistrations drops the brokers that are not members and have stopped trying to register.
func (s *step) forgetRegistrations(name string) {
	g := s.groups.Get(name)
	for _, p := range s.presencesIn(name) {
		if !g.has(p.Broker) && !p.isAlive() && !p.isPresent(s.Now) {
			s.setPresence(p.Broker, nil)
		}
	}
}

// otherHolder returns the address of another broker that has b's id, or "".
func (s *step) otherHolder(b Broker) string {
	for _, p := range s.presencesIn(b.Group) {
		if p.ID == b.ID && p.Addr != b.Addr && p.isPresent(s.Now) {
			return p.Addr
		}
	}
	return ""
}

// register decides the registration of a starting broker, which arrived at since.
func (s *step) register(r *messages.RegisterID, since time.Time) decision {
	g := s.groups.Get(r.Group)
	m, isMember := g.member(r.ID)
	if !isMember {
		return s.refuseUnknownID(g, r)
	}
	// A registration from another address is either the member, which has moved before its close was seen,
	// or a second broker with the same id. Another heartbeat from the old address shows that it is the latter.
	if holder := s.presenceOf(g, r.ID); m.Addr != r.Addr && holder.isHeard() {
		if holder.heardAt.After(since) {
			return refuse(messages.ErrIDTaken,
				fmt.Sprintf("%s has the id %d of %s, and is alive", m.Addr, m.ID, g.Name))
		}
		if after := since.Add(sameIDWait); s.Now.Before(after) {
			return decision{after: after}
		}
	}
	// An unconfirmed group accepts the broker, because it needs the heartbeats that follow a registration.
	// Its reply names no master.
	if refusal := s.checkUsable(r.Group); refusal != nil && !g.Unconfirmed {
		return decision{reply: refusal}
	}
	change := replace(g, g)
	if r.ID == g.Master {
		change = s.deposeRestarted(g, m)
	}
	if m.Addr != r.Addr {
		m.Addr = r.Addr
		change.To = change.To.withMember(m)
	}
	state := s.describe(change.To)
	state.Cluster = r.Cluster
	if g.Unconfirmed || !state.Member(state.MasterID).Alive {
		state.MasterID = 0
	}
	if change.To == g {
		return decision{reply: state}
	}
	return decision{entry: change, reply: state}
}

// refuseUnknownID remembers the refusal, so that a later heartbeat can show that the broker
// was running all along. g may be nil.
func (s *step) refuseUnknownID(g *group, r *messages.RegisterID) decision {
	if p := s.presence(Broker{r.Cluster, r.Group, r.ID, r.Addr}); p != nil && !p.isHeard() {
		s.updatePresence(p, func(p *presence) { p.wasRefused = true })
	}
	cause := unknownGroup(r.Group)
	if g != nil {
		cause = unknownMember(g, r.ID)
	}
	s.warn("refusing a broker that was removed, or whose id the controller has lost; it cannot take messages",
		r.Group, fmt.Sprintf("%s has the id %d; %s", r.Addr, r.ID, removedAdvice(r.Group)))
	return refuse(messages.ErrNotRegistered, cause+"; "+rebuildAdvice(r.Group))
}

// deposeRestarted returns the entry that deposes a master which has restarted. It may have lost the end
// of its log, so it must not go on in the same epoch.
func (s *step) deposeRestarted(g *group, master member) *entry {
	s.noteRestart(g.broker(master))
	if !g.Unconfirmed && !g.IsMasterAssumed {
		return s.replaceMaster(g)
	}
	next := *g // Its epochs stay, since the brokers may have seen the next ones.
	next.Master, next.Unconfirmed, next.IsMasterAssumed = 0, true, false
	return replace(g, &next)
}
