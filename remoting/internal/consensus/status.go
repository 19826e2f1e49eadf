package consensus

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/messages"
)

func (s survey) status() *messages.RaftStatus {
	status := &messages.RaftStatus{
		Member:      s.self,
		Group:       s.group,
		Role:        messages.RaftWaiting,
		Leader:      s.addrOf(s.leader),
		Problem:     s.problem(),
		CannotWrite: s.unwritten != nil,
	}
	for _, m := range s.members {
		if m.Suffrage == raft.Voter {
			status.Voters++
		}
	}
	switch _, isMember := s.find(s.self); {
	case s.leader == s.self:
		status.Role, status.Leader = messages.RaftLeader, "self"
	case s.isVoter(s.self):
		status.Role = messages.RaftFollower
	case isMember:
		status.Role = messages.RaftLearner
	}
	return status
}

func (s survey) hasMajority() bool {
	answering, voters := map[string]bool{}, 0
	count := func(status *messages.RaftStatus) {
		if status.Role == messages.RaftFollower || status.Role == messages.RaftLeader {
			answering[status.Member], voters = true, max(voters, status.Voters)
		}
	}
	count(s.status())
	for _, other := range s.others {
		if other.IsLive && other.Status != nil && (s.group == "" || !s.isStranger(other)) {
			count(other.Status)
		}
	}
	return 2*len(answering) > voters
}

// hasUnlisted allows for each server that has never answered being one of them.
func (s survey) hasUnlisted() bool {
	neverAnswered := slices.DeleteFunc(slices.Clone(s.others), func(other Server) bool { return other.IsKnown })
	return len(s.unlisted()) > len(neverAnswered)
}

// where lists the addresses of some others.
func (s survey) where(holds func(Server) bool) string {
	var addresses []string
	for _, other := range s.others {
		if holds(other) {
			addresses = append(addresses, other.Addr)
		}
	}
	return strings.Join(addresses, ", ")
}

func isDown(other Server) bool { return !other.IsLive }
func isOff(other Server) bool  { return other.IsLive && other.Status == nil }
func cannotWrite(other Server) bool {
	return other.IsLive && other.Status != nil && other.Status.CannotWrite
}
func hasALeader(other Server) bool {
	return other.IsLive && other.Status != nil && other.Status.Leader != ""
}

func (s survey) problem() string {
	twins, strangers := s.where(func(other Server) bool { return other.member() == s.self }), s.where(s.isStranger)
	switch {
	case twins != "":
		return twins + " has this server's id, so one of the two has a copy of the other's folder; " +
			"start that one with an empty folder"
	case s.unwritten != nil:
		return "this server cannot write its log: " + s.unwritten.Error()
	case s.where(cannotWrite) != "":
		return s.where(cannotWrite) + " cannot write its log"
	case s.isDenied:
		return "another server refuses this one's Raft connections, which need the role admin"
	case s.group == "":
		return s.problemWithoutLog(strangers)
	case strangers != "":
		return "another group has " + strangers
	case s.leader == "":
		return s.problemWithoutLeader()
	}
	off := s.where(isOff)
	voteless := s.where(func(other Server) bool { return other.Status != nil && !s.isVoter(other.member()) })
	switch {
	case off != "":
		return "waiting for " + off + " to turn replication on"
	case !s.isVoter(s.self):
		return "this server has no vote yet"
	case voteless != "":
		return "no vote yet for " + voteless
	case s.hasUnlisted():
		return fmt.Sprintf("the members %s are not among the listed servers", strings.Join(s.unlisted(), ", "))
	}
	return ""
}

func (s survey) problemWithoutLog(strangers string) string {
	switch down, off := s.where(isDown), s.where(isOff); {
	case strangers != "":
		return "waiting to be let in by the group of " + strangers + ", which takes a majority of its members"
	case down != "":
		return "waiting for " + down + " to answer, since a group forms only when every listed server does"
	case off != "":
		return "waiting for " + off + " to turn replication on"
	}
	return "the group is forming"
}

func (s survey) problemWithoutLeader() string {
	absent := cmp.Or(s.where(isDown), s.where(isOff))
	switch _, isMember := s.find(s.self); {
	case !isMember && len(s.members) > 0:
		return "there is no leader that counts this server as a member: it has yet to be let in, or has been taken out"
	case slices.ContainsFunc(s.others, hasALeader):
		return "there is no leader that reaches this server, although others have one; is it in their lists?"
	case s.where(isDown) != "":
		return "there is no leader, and no answer from " + absent
	case absent == "" && 2*len(s.unlisted()) >= len(s.members):
		return "there is no leader, since most members have lost their state or left the group; " + s.recovery
	}
	return "there is no leader, which takes a majority of the members"
}
