package cluster

import (
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// By this time, servers that start together have all heard from each other.
const settlingTime = 5 * time.Second

// readiness returns whether a server that has been up for so long counts as ready, and whether it
// will from now on.
//
// It does not until the group could spare another server, so that whoever replaces them in turn does
// not go on too soon. Without a majority there is nothing to wait for, and the routes must be served.
func (s survey) readiness(hasCaughtUp bool, uptime time.Duration) (isReady, isFinal bool) {
	switch {
	case !s.hasTriedAll():
		return false, false
	case s.hasMajority():
		isReady = hasCaughtUp && s.isVoter(s.self) && s.leader != ""
		return isReady, isReady
	case uptime <= settlingTime && !s.isVoter(s.self) && s.where(hasALog) != "":
		// The others may yet elect a leader, with the vote of a founder that has not got the log so far.
		return false, false
	}
	// A silent server may be the way to a group in which this one has yet to get its vote.
	mayBeNew := !s.isVoter(s.self) && (s.where(isDown) != "" || s.where(s.isInAnotherGroup) != "")
	return true, uptime > settlingTime && !mayBeNew
}

// hasMajority reports whether the group has a leader, or enough voters answer to elect one.
func (s survey) hasMajority() bool {
	var answering []string
	voters := len(s.voters())
	if s.isVoter(s.self) {
		answering = append(answering, s.self)
	}
	for _, other := range s.others {
		if other.answering() == "" || s.group != "" && s.isInAnotherGroup(other) {
			continue
		}
		if hasALeader(other) {
			return true
		}
		if other.status.Role == messages.RaftFollower && !slices.Contains(answering, other.answering()) {
			answering, voters = append(answering, other.answering()), max(voters, other.status.Voters)
		}
	}
	return s.leader != "" || 2*len(answering) > voters
}
