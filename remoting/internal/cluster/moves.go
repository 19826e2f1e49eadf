package cluster

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// action is a kind of change to a group. Its text is for the log.
type action string

const (
	form       action = "formed a group"
	adopt      action = "found the group of the listed servers"
	addLearner action = "let a new member in, to catch up"
	promote    action = "gave a member its vote"
	remove     action = "removed a member that no listed address leads to"
	leave      action = "left the group, since no other member lists this server"
	handOver   action = "handed over, since this server and another member do not both reach each other"
)

// move is one change. Its subject is a member or, to adopt, a group. The zero move does nothing.
type move struct {
	action  action
	subject string
}

// nextMove brings the group one step closer to the members' lists.
func (s survey) nextMove() move {
	switch {
	case !s.hasTriedAll() || s.isWithdrawn():
		return move{}
	case s.group == "":
		return cmp.Or(s.adoption(), s.formation())
	case s.leader != s.self:
		return move{}
	}
	// A replaced member goes before the new one votes, so that a majority never needs the absent one.
	return cmp.Or(s.removal(), s.admission(), s.resignation(), s.handOverForUnreached())
}

// formation is for the lowest id, once every listed server answers, lists it, and has no log. Two
// empty servers must not outvote one that has the data.
func (s survey) formation() move {
	founders := s.candidates()
	isAgainst := func(other server) bool { return other.answering() < s.self || !other.reaches(s.self) }
	if len(founders) < len(s.others) || slices.ContainsFunc(founders, isAgainst) {
		return move{}
	}
	return move{action: form}
}

// latestDetached returns the founder that has come the furthest in a group from which it was
// detached, and that group. The new group replaces it. Both are empty if nobody was detached.
func (s survey) latestDetached() (member, group string) {
	member, latest := s.self, s.detached
	for _, other := range s.candidates() {
		theirs := other.status.Detached
		isFurther := theirs.Group == latest.Group && theirs.Index > latest.Index
		if latest.Group == "" || isFurther || isSuccessor(theirs.Group, latest.Group) {
			member, latest = other.answering(), theirs
		}
	}
	if latest.Group == "" {
		return "", ""
	}
	return member, latest.Group
}

// adoption chooses the group that may give an empty member a log. Being asked is no reason, since
// a server of another set may list this one by mistake.
func (s survey) adoption() move {
	var grouped []*messages.RaftStatus
	for _, other := range s.others {
		if s.isInAnotherGroup(other) && !s.isReplaced(other.status.Group) {
			grouped = append(grouped, other.status)
		}
	}
	for _, status := range grouped {
		count, hasLeader, isLeaderListed := 0, false, false
		for _, fellow := range grouped {
			if fellow.Group == status.Group {
				count++
				hasLeader = hasLeader || fellow.Leader != ""
				isLeaderListed = isLeaderListed || fellow.Role == messages.RaftLeader
			}
		}
		// A group that has just formed needs our vote for its first leader.
		if 2*count > len(grouped) && (isLeaderListed || !hasLeader) && status.Group != s.adopted {
			return move{adopt, status.Group}
		}
	}
	return move{}
}

func (s survey) isReplaced(group string) bool {
	return slices.ContainsFunc(s.others, func(other server) bool {
		return other.answering() != "" && isSuccessor(other.status.Group, group)
	})
}

// removal takes a member out only if more members are missing from every list than we have
// addresses that lead to no member. A wrong name makes one of each, and so removes nobody.
func (s survey) removal() move {
	reached := s.reached()
	missing := slices.DeleteFunc(s.unreached(), func(id string) bool {
		return slices.ContainsFunc(reached, func(other server) bool {
			return other.status.List != nil && other.reaches(id)
		})
	})
	if len(missing) <= s.addressesWithoutMember() {
		return move{}
	}
	// One of the missing members must go, but we can only guess which. If we guess wrong, that
	// member is let in again when it answers.
	likelihoodOfReturn := func(id string) int {
		addr, wasSeen := s.lastSeenAt[id]
		switch {
		case !s.isVoter(id):
			return 0
		case slices.ContainsFunc(s.candidates(), func(other server) bool { return other.addr == addr }):
			return 1 // Another server has its address now.
		case !wasSeen:
			return 2
		}
		return 3
	}
	byLikelihood := func(a, b string) int { return likelihoodOfReturn(a) - likelihoodOfReturn(b) }
	return s.ifSafe(move{remove, slices.MinFunc(missing, byLikelihood)})
}

// ifSafe returns a change of the voters only if a majority of the new ones is following us. Raft uses
// them at once, so otherwise nothing could be committed, not even the way back.
func (s survey) ifSafe(change move) move {
	voters := slices.DeleteFunc(s.voters(), func(id string) bool { return id == change.subject })
	if change.action == promote {
		voters = append(voters, change.subject)
	}
	isAbsent := func(id string) bool { return id != s.self && !slices.Contains(s.followers, id) }
	if present := slices.DeleteFunc(slices.Clone(voters), isAbsent); 2*len(present) <= len(voters) {
		return move{}
	}
	return change
}

// admission lets in a listed server that also lists the leader. It first catches up without a vote.
func (s survey) admission() move {
	for _, other := range s.candidates() {
		id := other.answering()
		// For a moment, another member may still report the voter that this one replaces.
		mustWait := s.hasUnlistedMember() && slices.ContainsFunc(s.unreached(), func(former string) bool {
			return s.isVoter(former) && s.lastSeenAt[former] == other.addr
		})
		switch {
		case s.isVoter(id) || !other.reaches(s.self) || other.status.StoodDown:
		case !s.isMember(id):
			return move{addLearner, id}
		case other.status.Role == messages.RaftLearner && slices.Contains(s.followers, id) && !mustWait:
			return s.ifSafe(move{promote, id}) // Its log has reached the entry that added it.
		}
	}
	return move{}
}

// hasUnlistedMember reports whether the group has more members than our list can account for.
func (s survey) hasUnlistedMember() bool { return len(s.unreached()) > s.addressesWithoutMember() }

// resignation is for a leader that a voter cannot reach, and so cannot pass writes on to. If it is
// off every list, the others may be unable to elect anyone while it counts as a voter.
func (s survey) resignation() move {
	voters := s.reachedVoters()
	mayListUs := func(other server) bool {
		return other.reaches(s.self) || other.status.List.AddressesWithoutMember > 0
	}
	switch heir := s.heir(); {
	case !slices.ContainsFunc(voters, s.doesNotListUs):
	case len(voters) == len(s.voters())-1 && !slices.ContainsFunc(voters, mayListUs):
		return s.ifSafe(move{leave, s.self})
	case heir != "" && s.countMissing(heir) == 0 && s.countUnreachedBy(heir) <= s.countUnreachedBy(s.self):
		return move{handOver, heir}
	}
	return move{}
}

// handOverForUnreached is for a leader that does not reach a voter which others do, as while that one is being
// taken off the lists. The voter would fall behind, and the group could not spare a server for the next restart.
func (s survey) handOverForUnreached() move {
	heir := s.heir()
	for _, other := range s.reachedVoters() {
		isBetter := other.status.List != nil && s.countUnreachedBy(heir) < s.countUnreachedBy(s.self)
		if other.answering() == heir && isBetter && s.countMissing(heir) == 0 {
			return move{handOver, heir}
		}
	}
	return move{}
}

// countUnreachedBy counts the voters that this server, or a voter that it reaches, does not reach. It leaves out
// this server, which may be the one that is being taken off the lists.
func (s survey) countUnreachedBy(id string) int {
	unreached := s.unreached()
	if i := slices.IndexFunc(s.others, func(other server) bool { return other.answering() == id }); i >= 0 && id != "" {
		unreached = slices.DeleteFunc(s.voters(), s.others[i].reaches)
	}
	return len(slices.DeleteFunc(unreached, func(voter string) bool { return voter == s.self || !s.isVoter(voter) }))
}

func (s survey) reachedVoters() []server {
	return slices.DeleteFunc(s.reached(), func(other server) bool { return !s.isVoter(other.answering()) })
}

// countMissing counts the voters that do not reach a member.
func (s survey) countMissing(id string) int {
	return len(slices.DeleteFunc(s.reachedVoters(), func(other server) bool { return other.reaches(id) }))
}

// heir returns the other voter that is best placed to lead, or "". It must reach a majority.
func (s survey) heir() (best string) {
	for _, other := range s.reachedVoters() {
		id := other.answering()
		votes := len(slices.DeleteFunc(s.voters(), func(voter string) bool { return !other.reaches(voter) }))
		canLead := !other.status.CannotWrite && !other.status.StoodDown && 2*votes > len(s.voters())
		if canLead && (best == "" || s.countGaps(id) < s.countGaps(best)) {
			best = id
		}
	}
	return best
}

// countGaps counts the links to and from a member that do not work.
func (s survey) countGaps(id string) int { return s.countMissing(id) + s.countUnreachedBy(id) }
