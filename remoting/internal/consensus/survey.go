package consensus

import (
	"slices"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/messages"
)

// survey is all that decisions about the membership rest on. Its methods are pure.
type survey struct {
	self    string
	group   string // Empty without a log.
	leader  string
	members []raft.Server // Of the latest configuration.
	others  []Server

	isDenied  bool
	unwritten error // Why this member's last write has failed, if it has.
	recovery  string
}

type action int

const (
	none action = iota
	form
	addLearner
	promote
	remove
)

// move is one change to the group.
type move struct {
	action
	members []string
}

func (s Server) member() string {
	if s.Status == nil {
		return ""
	}
	return s.Status.Member
}

func (s survey) find(member string) (raft.Server, bool) {
	i := slices.IndexFunc(s.members, func(m raft.Server) bool { return string(m.ID) == member })
	if i < 0 {
		return raft.Server{}, false
	}
	return s.members[i], true
}

func (s survey) isVoter(member string) bool {
	m, found := s.find(member)
	return found && m.Suffrage == raft.Voter
}

func (s survey) isStranger(other Server) bool {
	return other.Status != nil && other.Status.Group != "" && other.Status.Group != s.group
}

// nextMove brings the group one step closer to the list. A newcomer first catches up
// without a vote, and whoever it replaces leaves last.
func (s survey) nextMove() move {
	if s.group == "" {
		return s.formation()
	}
	if s.leader != s.self {
		return move{}
	}
	for _, other := range s.others {
		if !other.IsLive || other.Status == nil || s.isStranger(other) || s.isVoter(other.member()) {
			continue
		}
		if _, isMember := s.find(other.member()); !isMember {
			return move{addLearner, []string{other.member()}}
		}
		if other.Status.Role == messages.RaftLearner { // Its log has reached the entry that added it.
			return move{promote, []string{other.member()}}
		}
	}
	isUnsettled := func(other Server) bool { // It may be one of the unlisted, or about to replace one.
		_, isMember := s.find(other.member())
		return !other.IsKnown || other.IsLive && isMember && !s.isVoter(other.member())
	}
	if unlisted := s.unlisted(); len(unlisted) > 0 && !slices.ContainsFunc(s.others, isUnsettled) {
		return move{remove, unlisted[:1]}
	}
	return move{}
}

// formation is for the lowest id, once every listed server answers and none has a log.
func (s survey) formation() move {
	founders := []string{s.self}
	for _, other := range s.others {
		if !other.IsLive || other.Status == nil || other.Status.Group != "" || other.member() < s.self {
			return move{}
		}
		founders = append(founders, other.member())
	}
	slices.Sort(founders)
	return move{form, slices.Compact(founders)}
}

// unlisted returns the members that no listed server is known to be.
func (s survey) unlisted() (ids []string) {
	for _, m := range s.members {
		if id := string(m.ID); id != s.self && s.addrOf(id) == "" {
			ids = append(ids, id)
		}
	}
	return ids
}

func (s survey) addrOf(member string) (addr string) {
	for _, other := range s.others {
		if member != "" && other.member() == member && (other.IsLive || addr == "") {
			addr = other.Addr
		}
	}
	return addr
}
