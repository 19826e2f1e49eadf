package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// firstHeartbeatWait is how long a starting broker's request for an election waits for its heartbeat,
// which the request can overtake. Only the heartbeat shows what log the broker has, and a broker that
// is refused takes no messages until it asks again, 5 s later.
const firstHeartbeatWait = time.Second

// hasUnknownMember reports whether this node has never had a heartbeat from some member.
func (v *View) hasUnknownMember(g *group) bool {
	return slices.ContainsFunc(g.Members, func(m member) bool { return !v.presenceOf(g, m.ID).lastLog().isKnown() })
}

// isSafe reports whether a live member is in the in-sync set, and shows no sign of having lost messages.
func (v *View) isSafe(g *group, p *presence) bool {
	if !g.isInSet(p.ID) || slices.Contains(g.Shortened, p.ID) {
		return false
	}
	return v.longerLog(g, p) == nil && !v.hasComeBackEmpty(g, p)
}

// byRank puts the better candidate first: the longer log, then the lower priority, then the lower id.
func byRank(a, b *presence) int {
	return cmp.Or(b.log.end.compare(a.log.end), cmp.Compare(a.priority, b.priority), cmp.Compare(a.ID, b.ID))
}

// winner returns the id of the member that should be the master, or zero if none can be. designated is
// the id that an operator has named, or zero.
func (s *step) winner(g *group, designated int64) int64 {
	if (designated == 0 || designated == g.Master) && s.presenceOf(g, g.Master).isAlive() {
		// A needless election is harmful: two epochs with no message between them can stop replication.
		return g.Master
	}
	// A candidate's loss shows only beside another member's log, which a new leader may not have heard yet.
	isTooEarly := s.Now.Before(s.discoveryEndsAt) && s.hasUnknownMember(g)
	candidates := slices.DeleteFunc(s.heardMembers(g), func(p *presence) bool {
		isOtherDesignated := designated != 0 && designated != p.ID
		return isOtherDesignated || isTooEarly && p.mayHaveLostMessages(g)
	})
	slices.SortFunc(candidates, byRank)
	if i := slices.IndexFunc(candidates, func(p *presence) bool { return s.isSafe(g, p) }); i >= 0 {
		return candidates[i].ID
	}
	if len(candidates) > 0 && s.Settings.EnableElectUncleanMaster {
		return candidates[0].ID
	}
	return 0
}

// electionEntry returns the entry that makes winner the master in the next epoch. If winner is zero,
// the entry leaves the group without a master.
func (s *step) electionEntry(g *group, winner int64, reason messages.ElectionReason) *entry {
	next := *g
	next.Master, next.MasterEpoch = winner, g.MasterEpoch+1
	if winner != 0 {
		next.Set, next.SetEpoch, next.Shortened = []int64{winner}, g.SetEpoch+1, nil
	}
	isUnclean := winner != 0 && g.MasterEpoch > 0 && !s.isSafe(g, s.presenceOf(g, winner))
	return s.withElection(g, &next, reason, isUnclean)
}

// withElection returns the entry that replaces g with next, and records that as an election.
func (s *step) withElection(g, next *group, reason messages.ElectionReason, isUnclean bool) *entry {
	e := replace(g, next)
	e.Election = &election{s.Now.UnixMilli(), g.Name, reason, g.Master, next.Master, next.MasterEpoch, isUnclean}
	return e
}

// replaceMaster returns the entry that deposes a dead master and elects a successor if there is one, or
// that elects a master for a group without one. It returns nil if there is nothing to do.
func (s *step) replaceMaster(g *group) *entry {
	master := s.presenceOf(g, g.Master)
	if g.MasterEpoch == 0 || master.isAlive() || s.checkUsable(g.Name) != nil {
		return nil
	}
	switch winner := s.winner(g, 0); {
	case master != nil:
		return s.electionEntry(g, winner, master.death)
	case winner != 0:
		return s.electionEntry(g, winner, messages.ElectionVacant)
	}
	return nil
}

// markShortened returns the entry that adds a member which has lost messages to Shortened, or nil.
func (s *step) markShortened(g *group) *entry {
	if g.Master != 0 || s.whyUntrusted(g.Name) != "" {
		return nil
	}
	for _, p := range s.heardMembers(g) {
		if g.isInSet(p.ID) && !slices.Contains(g.Shortened, p.ID) && s.longerLog(g, p) != nil {
			next := *g
			next.Shortened = append(slices.Clone(g.Shortened), p.ID)
			return replace(g, &next)
		}
	}
	return nil
}

// elect decides a request for an election that arrived at since. id is the broker that asks or, if
// isDesignated is set, the one that an operator has named. It may be [messages.AnyID].
func (s *step) elect(name string, id int64, isDesignated bool, since time.Time) decision {
	g := s.groups.Get(name)
	if g != nil && g.Unconfirmed && !isDesignated {
		return s.electUnconfirmed(g, id, since)
	}
	if refusal := s.checkUsable(name); refusal != nil {
		return decision{reply: refusal}
	}
	if g == nil {
		return refuse(messages.ErrNotRegistered, unknownGroup(name))
	}
	winner, reason := s.winner(g, 0), messages.ElectionRequested
	if isDesignated {
		winner, reason = s.winner(g, cmp.Or(id, messages.AnyID)), messages.ElectionDesignated
	}
	_, isMember := g.member(id)
	isFirst := g.MasterEpoch == 0 && id != messages.AnyID
	if isFirst && !isMember {
		return refuse(messages.ErrNotRegistered, unknownMember(g, id))
	}
	needsHeartbeat := isMember && !s.presenceOf(g, id).isHeard() && (isFirst || winner == 0 && !isDesignated)
	if after := since.Add(firstHeartbeatWait); needsHeartbeat && s.Now.Before(after) {
		return decision{after: after}
	}
	if isFirst {
		winner, reason = id, messages.ElectionFirst
	}
	switch {
	case winner != 0 && winner == g.Master:
		return s.masterStays(g)
	case winner != 0:
		return s.elected(s.electionEntry(g, winner, reason))
	case id != messages.AnyID && isDesignated:
		return refuse(messages.ErrNoCandidate, name+" cannot have that master: "+s.whyNoCandidate(g, id))
	}
	cause := name + " has no candidate: " + s.whyNoMaster(g)
	if id != messages.AnyID {
		return refuse(messages.ErrNoCandidate, cause)
	}
	d := refuse(messages.ErrNoMaster, cause)
	if g.Master != 0 {
		d.entry = s.electionEntry(g, 0, reason)
	}
	return d
}

func (s *step) elected(e *entry) decision {
	return decision{entry: e, reply: &messages.Elected{Group: *s.describe(e.To)}}
}

// masterStays answers a request for an election with the master that the group already has.
func (s *step) masterStays(g *group) decision {
	return decision{reply: &messages.Elected{Group: *s.describe(g), Stayed: true}}
}

// electUnclean elects the member that an operator has named, even if that loses messages.
func (s *step) electUnclean(r *messages.DesignateMaster) decision {
	g := s.groups.Get(r.Group)
	explanation := s.whyUntrusted(r.Group)
	switch {
	case !s.presenceOf(g, r.ID).isHeard() && explanation != "":
		return refuse(messages.ErrNoCandidate,
			fmt.Sprintf("%s has no live member %d, and its state is %s", r.Group, r.ID, explanation))
	case g == nil:
		return refuse(messages.ErrNotRegistered, unknownGroup(r.Group))
	case !s.presenceOf(g, r.ID).isHeard():
		return refuse(messages.ErrNoCandidate, g.Name+" cannot have that master: "+s.whyNoCandidate(g, r.ID))
	case explanation != "" || g.IsMasterAssumed:
		e, refusal := s.electInHigherEpoch(g, r.ID, messages.ElectionDesignated, 0)
		if refusal != nil {
			return decision{reply: refusal}
		}
		return s.elected(e)
	case r.ID == g.Master:
		return s.masterStays(g)
	case g.checkEpochsLeft() != nil:
		return decision{reply: g.checkEpochsLeft()}
	}
	return s.elected(s.electionEntry(g, r.ID, messages.ElectionDesignated))
}
