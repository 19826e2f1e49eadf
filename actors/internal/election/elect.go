package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A broker's first request for an election can overtake its first heartbeat, which
// alone would show that its log is from an earlier life of the group.
const heartbeatPatience = time.Second

// winner returns zero for nobody. designated is zero unless an operator has named one.
func (s *step) winner(g *group, designated int64) int64 {
	if (designated == 0 || designated == g.Master) && s.presenceOf(g, g.Master).isAlive() {
		return g.Master // A needless epoch can break replication.
	}
	var candidates []*presence
	for _, m := range g.Members {
		p := s.presenceOf(g, m.ID)
		if p.isHeard() && (designated == 0 || designated == m.ID) && (g.isInSet(m.ID) || s.Settings.EnableElectUncleanMaster) {
			candidates = append(candidates, p)
		}
	}
	if slices.ContainsFunc(candidates, func(p *presence) bool { return g.isInSet(p.ID) }) {
		candidates = slices.DeleteFunc(candidates, func(p *presence) bool { return !g.isInSet(p.ID) })
	}
	if len(candidates) == 0 {
		return 0
	}
	return slices.MinFunc(candidates, func(a, b *presence) int {
		return cmp.Or(cmp.Compare(b.epoch, a.epoch), cmp.Compare(b.offset, a.offset), cmp.Compare(a.priority, b.priority), cmp.Compare(a.ID, b.ID))
	}).ID
}

// crown returns the entry that makes winner the master, or for zero deposes that.
func (s *step) crown(g *group, winner int64, reason messages.ElectionReason) *entry {
	next := *g
	next.Master, next.MasterEpoch = winner, g.MasterEpoch+1
	if winner != 0 {
		next.Set, next.SetEpoch = []int64{winner}, g.SetEpoch+1
	}
	e := replace(g, &next)
	e.Election = &election{s.Now.UnixMilli(), g.Name, reason, g.Master, winner, next.MasterEpoch, winner != 0 && g.MasterEpoch > 0 && !g.isInSet(winner)}
	return e
}

// fillVacancy returns nil unless the master has died, or there is none and could be one.
func (s *step) fillVacancy(g *group) *entry {
	master := s.presenceOf(g, g.Master)
	if g.MasterEpoch == 0 || master.isAlive() || s.blocked(g.Name) != nil {
		return nil
	}
	switch winner := s.winner(g, 0); {
	case master != nil:
		return s.crown(g, winner, master.death)
	case winner != 0:
		return s.crown(g, winner, messages.ElectionVacant)
	}
	return nil
}

func (s *step) elect(name string, id int64, isDesignated bool, since time.Time) decision {
	g := s.groups.Get(name)
	if refusal := s.blocked(name); refusal != nil {
		return decision{reply: refusal}
	}
	if g == nil {
		return refuse(messages.ErrNotRegistered, unknownGroup(name))
	}
	winner, reason := s.winner(g, 0), messages.ElectionRequested
	if isDesignated {
		winner, reason = s.winner(g, cmp.Or(id, messages.AnyID)), messages.ElectionDesignated
	}
	if g.MasterEpoch == 0 && id != messages.AnyID {
		if _, isMember := g.member(id); !isMember {
			return refuse(messages.ErrNotRegistered, unknownMember(g, id))
		}
		if after := since.Add(heartbeatPatience); !s.presenceOf(g, id).isHeard() && s.Now.Before(after) {
			return decision{after: after}
		}
		winner, reason = id, messages.ElectionFirst
	}
	switch {
	case winner != 0 && winner == g.Master:
		return decision{reply: &messages.Elected{Group: *s.describe(g), Stayed: true}}
	case winner != 0:
		e := s.crown(g, winner, reason)
		return decision{entry: e, reply: &messages.Elected{Group: *s.describe(e.To)}}
	case id != messages.AnyID && isDesignated:
		return refuse(messages.ErrNoCandidate, fmt.Sprintf("the broker %d of %s is no candidate: it must be alive, and in the set %v", id, name, g.Set))
	}
	cause := fmt.Sprintf("%s has no candidate: no member of its set %v is alive", name, g.Set)
	if id != messages.AnyID {
		return refuse(messages.ErrNoCandidate, cause)
	}
	d := refuse(messages.ErrNoMaster, cause)
	if g.Master != 0 {
		d.entry = s.crown(g, 0, reason)
	}
	return d
}
