package election

import (
	"math"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// epochJump is how far a new epoch is above the highest known one, when the state may be out of date. A
// broker can have taken a role in an epoch that it does not report, but not in this many.
const epochJump = 1000

// asUnconfirmed returns a copy of the group that is marked as unconfirmed. The real in-sync set may have
// shrunk, so the copy's has only the master. Its epoch is raised so that the master accepts it. The
// master adds its slaves back within seconds of the group being confirmed.
func (g *group) asUnconfirmed() *group {
	next := *g
	next.Unconfirmed, next.Excused, next.IsMasterAssumed = true, nil, false
	if g.Master != 0 {
		next.Set, next.SetEpoch = []int64{g.Master}, min(g.SetEpoch, math.MaxInt32-epochJump)+epochJump
	}
	return &next
}

// confirm returns the next change to an unconfirmed group, or nil while it must wait.
func (s *step) confirm(g *group) *entry {
	if next := s.withNewMembers(g); next != g {
		return replace(g, next)
	}
	if s.Now.Before(s.discoveryEndsAt) { // Brokers that the state does not list may still report.
		return nil
	}
	result := s.compareLogs(g, messages.RegisteredMaster{})
	if result.mayHaveOtherMaster {
		// An idle master looks like its slave. It must not be deposed because the name servers are new too.
		if registered := result.winner.arrivedAt.Add(nameServerWait); registered.After(result.notBefore) {
			result.notBefore = registered
		}
	}
	if result.winner != nil && !result.isFinal(s.Now) {
		s.Alarms = append(s.Alarms, Alarm{g.Name, result.notBefore})
	}
	if !result.isFinal(s.Now) {
		return nil
	}
	if result.isRunning && result.winner.ID == g.Master && s.staleness(g.Name) == "" {
		next := g.asConfirmed()
		next.IsMasterAssumed = len(g.Members) > 1
		return replace(g, next)
	}
	// If the group has no epochs left, there is no entry and it stays unconfirmed.
	e, _ := s.electInHigherEpoch(g, result.winner.ID, messages.ElectionRebuilt, 0)
	return e
}

func (g *group) asConfirmed() *group {
	next := *g
	next.Unconfirmed, next.Excused, next.IsMasterAssumed, next.Shortened = false, nil, false, nil
	return &next
}

// checkAssumedMaster returns the entry that ends the assumption about a group's master, or nil. The
// group becomes unconfirmed again if the master dies or a broker contradicts the state. The master is
// trusted once a name server has it in the stored epoch, or once it changes its set (see alterSet).
func (s *step) checkAssumedMaster(g *group) *entry {
	switch master := s.presenceOf(g, g.Master); {
	case !master.isAlive() || s.staleness(g.Name) != "":
		next := *g
		next.Unconfirmed, next.IsMasterAssumed = true, false
		return replace(g, &next)
	case master.log.registeredEpoch == int64(g.MasterEpoch):
		return replace(g, g.asConfirmed())
	}
	return nil
}

// withNewMembers adds the brokers that have joined or moved since the state was saved, because any of
// them may have the longest log. It returns g itself if there are none.
func (s *step) withNewMembers(g *group) *group {
	room := maxMembers - len(g.Members)
	if limit := s.Settings.MaxBrokers; limit > 0 {
		room = min(room, limit-s.memberCount)
	}
	for _, p := range s.presencesIn(g.Name) {
		_, hasID := g.member(p.ID)
		isNew := p.isPresent(s.Now) && !s.presenceOf(g, p.ID).isPresent(s.Now)
		isValid := p.Cluster == g.Cluster && isValidID(p.ID)
		fits := hasID || room > 0
		if !isNew || !isValid || !fits {
			continue
		}
		if !hasID {
			room--
		}
		g = g.withMember(member{ID: p.ID, Addr: p.Addr})
	}
	return g
}

// electInHigherEpoch is electionEntry for a group whose brokers may have seen later epochs than the
// stored ones. A broker ignores an epoch that is not above its last, so the new one is far above seen
// and every other epoch that is known.
func (s *step) electInHigherEpoch(
	g *group, winner int64, reason messages.ElectionReason, seen int64,
) (*entry, *messages.Error) {
	inFile := s.importFile[g.Name]
	seen = max(seen, int64(g.MasterEpoch), int64(inFile.MasterEpoch))
	for _, p := range s.presences.Get(g.Name).All() {
		seen = max(seen, p.log.latestEpoch())
	}
	masterEpoch := min(seen, math.MaxInt32) + epochJump
	// No broker reports its set's epoch, so it is derived from the master's. That has risen
	// by at least 1,000, which puts the set's 10,000 above where an earlier rebuild left it.
	setEpoch := max(10*masterEpoch, int64(max(g.SetEpoch, inFile.SetEpoch))+epochJump)
	if setEpoch >= math.MaxInt32 {
		return nil, noEpochsLeft(g)
	}
	next := g.asConfirmed()
	next.Master, next.MasterEpoch = winner, int32(masterEpoch)
	next.Set, next.SetEpoch = []int64{winner}, int32(setEpoch)
	return s.withElection(g, next, reason, s.mayLackMessages(g, winner)), nil
}

// mayLackMessages reports whether any member may have messages that the winner has not.
func (v *View) mayLackMessages(g *group, winner int64) bool {
	end := v.presenceOf(g, winner).log.end
	return slices.ContainsFunc(g.Members, func(m member) bool {
		p := v.presenceOf(g, m.ID)
		return !p.hasCurrentLog() || end.isBefore(p.log.end)
	})
}

// electUnconfirmed answers a broker that asks for an election. It names the master only
// to a member that would lose nothing by following it.
func (s *step) electUnconfirmed(g *group, id int64, since time.Time) decision {
	asker, master := s.presenceOf(g, id), s.runningMaster(g, messages.RegisteredMaster{})
	if after := since.Add(firstHeartbeatWait); !asker.isHeard() && s.Now.Before(after) {
		return decision{after: after}
	}
	// A running master does not ask for an election. So the stored master has restarted, and registered
	// with the controller that was lost.
	if asker.isHeard() && id == g.Master {
		s.updatePresence(asker, func(p *presence) { p.log.hasRestarted = true })
	}
	isMasterRunning := master != nil && master.ID == g.Master && s.staleness(g.Name) == ""
	mayFollow := isMasterRunning && asker.isHeard() && asker != master && !master.log.end.isBefore(asker.log.end)
	if !mayFollow {
		return decision{reply: s.checkUsable(g.Name)}
	}
	return s.masterStays(g)
}
