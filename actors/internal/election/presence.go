package election

import (
	"cmp"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Broker identifies the sender of a heartbeat. It is a member of a group only if all four fields match.
type Broker struct {
	Cluster, Group string
	ID             int64
	Addr           string
}

// presence is what this node has heard from a broker. It is immutable. A member's presence is kept
// after the member dies, because elections need the cause of its death and the end of its log.
type presence struct {
	Broker
	channel  routing.Channel
	heardAt  time.Time
	deadline time.Time
	// arrivedAt is the time since which the broker has been present without a break.
	arrivedAt time.Time
	// isPresumedAlive is set if this node has had no chance to hear the broker. Such a broker is
	// neither deposed nor elected.
	isPresumedAlive bool
	// death says how the broker died. It is empty while the broker is alive.
	death messages.ElectionReason
	// wasRefused is set if the broker's id was unknown when it last registered, and it has sent no
	// heartbeat since.
	wasRefused bool

	priority int32
	log      logReport

	// unregisteredAt is set for a master that has left the routes by its own request, and not returned.
	unregisteredAt time.Time

	notice  dueNotice
	inquiry inquiry
	checks  proxyChecks
	// awaitsRoleUntil is in the future for a new master that is not known to have taken its role.
	awaitsRoleUntil time.Time
	// stepsDownBy is set for a replaced master until it is known to have stepped down. The other members
	// wait for it until that time.
	stepsDownBy time.Time
}

func (p *presence) isAlive() bool { return p != nil && p.death == "" }

func (p *presence) isHeard() bool { return p.isAlive() && !p.isPresumedAlive }

// isPresent reports whether a broker sends heartbeats, or is starting.
func (p *presence) isPresent(now time.Time) bool {
	isStarting := p != nil && p.log.hasRestarted && !p.log.isHeardSinceStart && now.Before(p.deadline)
	return isStarting || p.isHeard()
}

// presentSince returns the arrivedAt of a broker that reports now. p may be nil.
func (p *presence) presentSince(now time.Time) time.Time {
	if p.isPresent(now) {
		return p.arrivedAt
	}
	return now
}

func (v *View) presence(b Broker) *presence { return v.presences.Get(b.Group).Get(b) }

// presenceOf returns the presence of the member with this id, or nil. Another broker that uses the same
// id does not count.
func (v *View) presenceOf(g *group, id int64) *presence {
	if m, isMember := g.member(id); isMember {
		return v.presence(g.broker(m))
	}
	return nil
}

// presencesIn returns the brokers that have reported for a group, members or not, sorted by id.
func (v *View) presencesIn(name string) (all []*presence) {
	for _, b := range slices.SortedFunc(v.presences.Get(name).Keys(), compareBrokers) {
		all = append(all, v.presence(b))
	}
	return all
}

func (v *View) heardMembers(g *group) (heard []*presence) {
	for _, m := range g.Members {
		if p := v.presenceOf(g, m.ID); p.isHeard() {
			heard = append(heard, p)
		}
	}
	return heard
}

func compareBrokers(a, b Broker) int {
	return cmp.Or(
		cmp.Compare(a.Group, b.Group),
		cmp.Compare(a.ID, b.ID),
		cmp.Compare(a.Cluster, b.Cluster),
		cmp.Compare(a.Addr, b.Addr),
	)
}

// setPresence replaces a broker's presence, or removes it if next is nil. It lists the lease in the
// outcome if the caller must set or cancel a timer.
func (s *step) setPresence(b Broker, next *presence) {
	old, ofGroup := s.presence(b), s.presences.Get(b.Group)
	s.presenceCount -= ofGroup.Len()
	if next == nil {
		ofGroup.Delete(s.epoch, b)
	} else {
		ofGroup.Put(s.epoch, b, next)
	}
	s.presenceCount += ofGroup.Len()
	if ofGroup.Len() == 0 {
		s.presences.Delete(s.epoch, b.Group)
	} else {
		s.presences.Put(s.epoch, b.Group, ofGroup)
	}

	isSameLease := old.isAlive() && next.isAlive() && old.channel == next.channel
	if isSameLease && !next.deadline.Before(old.deadline) {
		return // The timer that is already running will find the later deadline.
	}
	if old.isAlive() {
		s.Leases = append(s.Leases, LeaseRef{b, old.channel})
		cow.Exclude(s.epoch, &s.onChannel, old.channel, b)
	}
	if next.isAlive() {
		s.Leases = append(s.Leases, LeaseRef{b, next.channel})
		cow.Include(s.epoch, &s.onChannel, next.channel, b)
	}
}

// updatePresence replaces p with a changed copy.
func (s *step) updatePresence(p *presence, change func(*presence)) {
	next := *p
	change(&next)
	s.setPresence(p.Broker, &next)
}

// checkRoom limits how many brokers that are not members a node keeps track of.
func (s *step) checkRoom(b Broker) *messages.Error {
	switch limit := s.Settings.MaxBrokers; {
	case s.presence(b) != nil || s.groups.Get(b.Group).has(b):
		return nil
	case limit > 0 && s.presenceCount >= limit:
		return tooManyBrokers(limit)
	case s.presences.Get(b.Group).Len() >= maxMembers:
		return tooManyMembers()
	}
	return nil
}
