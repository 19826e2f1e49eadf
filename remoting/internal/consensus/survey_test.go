package consensus

import (
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func other(member, group string, role messages.RaftRole) Server {
	status := &messages.RaftStatus{Member: member, Group: group, Role: role}
	return Server{Addr: member + ":1", IsKnown: true, IsLive: true, Status: status}
}

// ledByA has the given members. A name with a ? has no vote.
func ledByA(members string, others ...Server) survey {
	s := survey{self: "a", leader: "a", group: "g", others: others}
	for name := range strings.FieldsSeq(members) {
		server := raft.Server{ID: raft.ServerID(strings.TrimSuffix(name, "?"))}
		if strings.HasSuffix(name, "?") {
			server.Suffrage = raft.Nonvoter
		}
		s.members = append(s.members, server)
	}
	return s
}

func TestNextMove(t *testing.T) {
	b, c := other("b", "g", messages.RaftFollower), other("c", "g", messages.RaftFollower)
	empty := func(member string) Server { return other(member, "", messages.RaftWaiting) }
	silent, off, down := Server{Addr: "x:1"}, Server{Addr: "x:1", IsKnown: true, IsLive: true}, c
	down.IsLive = false
	full := other("c", "g", messages.RaftFollower)
	full.Status.CannotWrite = true
	leaderless := ledByA("a b c", empty("d"), empty("e"))
	leaderless.leader, leaderless.recovery = "", "detach"
	for name, test := range map[string]struct {
		survey
		want   move
		reason string
	}{
		"the lowest id forms the group": {
			survey{self: "a", others: []Server{empty("b"), empty("c")}}, move{form, []string{"a", "b", "c"}}, "forming",
		},
		"the others leave that to it": {
			survey{self: "b", others: []Server{empty("a"), empty("c")}}, move{}, "forming",
		},
		"not while one is silent": {
			survey{self: "a", others: []Server{empty("b"), silent}}, move{}, "waiting for x:1 to answer",
		},
		"nor while one has it off": {
			survey{self: "a", others: []Server{empty("b"), off}}, move{}, "x:1 to turn replication on",
		},
		"nor beside a survivor": {
			survey{self: "a", others: []Server{empty("b"), c}}, move{}, "the group of c:1",
		},
		"a whole group stays": {
			ledByA("a b c", b, c), move{}, "",
		},
		"a member that is down stays": {
			ledByA("a b c", b, down), move{}, "",
		},
		"so does one that has never answered": {
			ledByA("a b c", b, silent), move{}, "",
		},
		"one that cannot write is named": {
			ledByA("a b c", b, full), move{}, "c:1 cannot write",
		},
		"a newcomer has no vote": {
			ledByA("a b c", b, empty("d")), move{addLearner, []string{"d"}}, "no vote yet for d:1",
		},
		"until it has caught up": {
			ledByA("a b c d?", b, empty("d")), move{}, "no vote yet for d:1",
		},
		"then it gets one": {
			ledByA("a b c d?", b, other("d", "g", messages.RaftLearner)),
			move{promote, []string{"d"}}, "no vote yet for d:1",
		},
		"and the old id leaves last": {
			ledByA("a b c d", b, other("d", "g", messages.RaftFollower)),
			move{remove, []string{"c"}}, "c are not among",
		},
		"a copied folder is named": {
			ledByA("a b", b, other("a", "g", messages.RaftFollower)), move{}, "a:1 has this server's id",
		},
		"so is a lost majority": {
			leaderless, move{}, "left the group; detach",
		},
		"another group's member is left out": {
			ledByA("a b", b, other("c", "other", messages.RaftLeader)), move{}, "another group has c:1",
		},
	} {
		require.Equal(t, test.want, test.nextMove(), name)
		require.Contains(t, test.status().Problem, test.reason, name)
		require.Equal(t, test.reason == "", test.status().Problem == "", name)
	}
}
