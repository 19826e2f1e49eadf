package cluster

import (
	"slices"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/messages"
)

// survey is all that a member knows about its group at one moment. Its methods are pure.
type survey struct {
	self     string
	group    string // It is empty without a log.
	adopted  string // It is the group that may give this member a log, or has done so.
	detached messages.RaftPosition
	leader   string
	members  []raft.Server // They are those of the latest configuration.
	others   []server      // It has each listed address, apart from one that leads to this server.
	ownAddr  string        // It is the listed address that leads to this server, if one has been found.
	// lastSeenAt has the address at which each member has last answered.
	lastSeenAt map[string]string
	// followers has the members that have just acknowledged this one as their leader. That is
	// fresher than a link's report.
	followers []string

	needsOwnAddr bool // It is a problem if ownAddr stays empty.
	standDown    standDown
	hangs        bool  // A write to the disk does not return.
	writeErr     error // It is why the last write has failed, if it has.
	machineErr   error
	isDenied     bool // Another member has just refused us for want of a role.
	advice       advice
}

// server is what a link has found at an address.
type server struct {
	addr    string
	isTried bool
	isLive  bool
	isSelf  bool
	refusal error                // It is why a server that answers there will not do.
	status  *messages.RaftStatus // It is the last one given there, or nil if that server takes no part.
}

// standDown says why a member has left its group to the others. It is stored, and lasts through restarts.
type standDown struct {
	successorAt    string // A group that has replaced this one has answered at this address.
	isContradicted bool   // A leader lacks entries that this member has applied.
}

func (s survey) hasStoodDown() bool { return s.standDown != standDown{} }

// isWithdrawn reports whether the member must neither lead nor vote. Raft's heartbeats bypass the
// disk, so only cutting its connections makes the others elect a new leader.
func (s survey) isWithdrawn() bool { return s.hangs || s.hasStoodDown() }

// answering returns the id of the member that answers at the address now, or "".
func (s server) answering() string {
	if !s.isLive || s.status == nil {
		return ""
	}
	return s.status.Member
}

// reaches reports whether a server finds a member in its own list. One of an earlier release does not say.
func (s server) reaches(id string) bool {
	return s.status.List == nil || s.status.Member == id || slices.Contains(s.status.List.Reaches, id)
}

func (s survey) isMember(id string) bool {
	return slices.ContainsFunc(s.members, func(m raft.Server) bool { return string(m.ID) == id })
}

func (s survey) isVoter(id string) bool {
	isIt := func(m raft.Server) bool { return string(m.ID) == id && m.Suffrage == raft.Voter }
	return slices.ContainsFunc(s.members, isIt)
}

func (s survey) isLearner(id string) bool { return s.isMember(id) && !s.isVoter(id) }

func (s survey) voters() (ids []string) {
	for _, m := range s.members {
		if m.Suffrage == raft.Voter {
			ids = append(ids, string(m.ID))
		}
	}
	return ids
}

func (s survey) isInAnotherGroup(other server) bool {
	return other.answering() != "" && other.status.Group != "" && other.status.Group != s.group
}

func (s survey) hasTriedAll() bool {
	return !slices.ContainsFunc(s.others, func(other server) bool { return !other.isTried })
}

// allApply reports whether the other members, and the listed servers that may become members, can apply entries
// of a format. One that is silent counts with what it has last said.
func (s survey) allApply(format int) bool {
	able := []string{s.self}
	for _, other := range s.others {
		if other.status == nil {
			continue
		}
		if other.status.Format < format {
			return false
		}
		able = append(able, other.status.Member)
	}
	isUnknown := func(m raft.Server) bool { return !slices.Contains(able, string(m.ID)) }
	return len(s.members) > 0 && !slices.ContainsFunc(s.members, isUnknown)
}

// candidates returns the listed servers that are in this group or could be, each of them once.
func (s survey) candidates() (found []server) {
	for _, other := range s.others {
		id := other.answering()
		isRepeat := slices.ContainsFunc(found, func(earlier server) bool { return earlier.answering() == id })
		if id != "" && id != s.self && !isRepeat && !s.isInAnotherGroup(other) {
			found = append(found, other)
		}
	}
	return found
}

// reached returns the other members that answer at a listed address.
func (s survey) reached() []server {
	return slices.DeleteFunc(s.candidates(), func(other server) bool { return !s.isMember(other.answering()) })
}

// unreached returns the ids of the other members that do not.
func (s survey) unreached() (ids []string) {
	reached := s.reached()
	for _, m := range s.members {
		id := string(m.ID)
		if id != s.self && !slices.ContainsFunc(reached, func(other server) bool { return other.answering() == id }) {
			ids = append(ids, id)
		}
	}
	return ids
}

// addressesWithoutMember counts the listed addresses that do not lead to a further member. Each of them may
// be that of a member which is down, or for which the name is wrong just now.
func (s survey) addressesWithoutMember() int { return len(s.others) - len(s.reached()) }

// addrOf prefers an address at which the member answers now to one at which it last did.
func (s survey) addrOf(id string) (addr string) {
	for _, other := range s.others {
		if other.status != nil && other.status.Member == id && (other.isLive || addr == "") {
			addr = other.addr
		}
	}
	return addr
}

// nextStandDown has a member stand down when a listed server is in a group that has replaced its own.
// That ends if the address is taken off the list, or leads to our own group after all, or if the
// successor is seen to be gone. A server that is silent may still be in it.
func (s survey) nextStandDown() standDown {
	next, mayBeInSuccessor := s.standDown, false
	if !slices.ContainsFunc(s.others, func(other server) bool { return other.addr == next.successorAt }) {
		next.successorAt = ""
	}
	for _, other := range s.others {
		switch {
		case s.group == "" || other.answering() == "" || other.status.Detached.Group != "":
			mayBeInSuccessor = true
		case isSuccessor(other.status.Group, s.group):
			next.successorAt = other.addr
			return next
		case other.addr == next.successorAt && other.status.Group == s.group:
			next.successorAt = ""
		}
	}
	if !mayBeInSuccessor {
		next.successorAt = ""
	}
	return next
}
