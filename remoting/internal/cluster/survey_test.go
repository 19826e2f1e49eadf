package cluster

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

// listed is a server at the address MEMBER:1 that reaches the given members.
func listed(member, group string, role messages.RaftRole, reaches string) server {
	list := &messages.RaftList{Reaches: strings.Fields(reaches)}
	status := &messages.RaftStatus{Member: member, Group: group, Role: role, List: list}
	return server{addr: member + ":1", isTried: true, isLive: true, status: status}
}

func follower(member, reaches string) server {
	return listed(member, "g", messages.RaftFollower, reaches)
}
func empty(member, reaches string) server { return listed(member, "", messages.RaftWaiting, reaches) }
func silent(addr string) server           { return server{addr: addr, isTried: true} }

func (s server) at(addr string) server {
	s.addr = addr
	return s
}

func (s server) with(change func(*messages.RaftStatus)) server {
	s.status = new(*s.status)
	change(s.status)
	return s
}

// ledByA has the given members, each last seen at its own address. A name with a ? has no vote.
func ledByA(members string, others ...server) survey {
	s := survey{self: "a", leader: "a", group: "g", others: others, lastSeenAt: map[string]string{}}
	for name := range strings.FieldsSeq(members) {
		id, isLearner := strings.CutSuffix(name, "?")
		m := voter(id)
		if isLearner {
			m.Suffrage = raft.Nonvoter
		}
		s.members, s.lastSeenAt[id] = append(s.members, m), id+":1"
	}
	for _, other := range s.reached() {
		s.followers = append(s.followers, other.answering())
	}
	return s
}

func emptyBeside(self string, others ...server) survey { return survey{self: self, others: others} }

type moveCase struct {
	survey
	want    move
	problem string
}

func requireMoves(t *testing.T, cases map[string]moveCase) {
	for name, test := range cases {
		require.Equal(t, test.want, test.nextMove(), name)
		require.Contains(t, test.status().Problem, test.problem, name)
		require.Equal(t, test.problem == "", test.status().Problem == "", "%s: %s", name, test.status().Problem)
	}
}

func TestWhatAnEmptyServerDoes(t *testing.T) {
	b, c := empty("b", "a c"), empty("c", "a b")
	off := server{addr: "x:1", isTried: true, isLive: true}
	hasALeader := func(s *messages.RaftStatus) { s.Leader = "somewhere" }
	says := func(problem string) func(*messages.RaftStatus) {
		return func(s *messages.RaftStatus) { s.Problem = problem }
	}
	leaderOf := func(member, group string) server {
		return listed(member, group, messages.RaftLeader, "a").with(hasALeader)
	}
	requireMoves(t, map[string]moveCase{
		"the lowest id forms the group": {emptyBeside("a", b, c), move{form, ""}, "forming"},
		"the others leave that to it":   {emptyBeside("b", empty("a", "b c"), c), move{}, "a:1 is to form"},
		"not while one is silent":       {emptyBeside("a", b, silent("x:1")), move{}, "waiting for x:1 to answer"},
		"nor while one has it off":      {emptyBeside("a", b, off), move{}, "x:1 to turn replication on"},
		"nor while two names are one":   {emptyBeside("a", b, b.at("c:1")), move{}, "leads to the same server"},
		"nor with one that lists others": {
			emptyBeside("a", b, empty("c", "x y")), move{}, "waiting for c:1 to find this server in its own list",
		},
		"the others pass on what it waits for": {
			emptyBeside("b", empty("a", "b c").with(says("a typo")), c),
			move{}, "a:1 is to form the group, and says: a typo",
		},
		"and why a group has no leader": {
			emptyBeside("a", follower("c", "a").with(says("too few"))), move{adopt, "g"}, "c:1 says: too few",
		},
		"and why an address will not do": {
			emptyBeside("a", server{addr: "x:1", isTried: true, refusal: errors.New("a typo")}), move{}, "x:1 (a typo)",
		},
		"beside a survivor it waits to be let in": {
			emptyBeside("a", b, follower("c", "a")), move{adopt, "g"}, "the group of c:1",
		},
		"but not by a leader that it does not list": {
			emptyBeside("a", follower("c", "a").with(hasALeader)), move{}, "is listed here",
		},
		"of two groups it takes neither": {
			emptyBeside("a", leaderOf("b", "g"), leaderOf("c", "test")), move{}, "waiting to be let in",
		},
		"unless one has replaced the other": {
			emptyBeside("a", leaderOf("b", "g"), follower("c", ""), leaderOf("d", "g.5")), move{adopt, "g.5"}, "let in",
		},
	})
}

func TestWhatALeaderDoes(t *testing.T) {
	b, c := follower("b", "a c"), follower("c", "a b")
	bAfterReplacement := follower("b", "a d")
	d := func(role messages.RaftRole) server { return listed("d", "g", role, "a b").at("c:1") }
	leaderless := ledByA("a b c", empty("d", ""), empty("e", ""))
	leaderless.leader = ""
	halfLost := ledByA("a b d?", listed("d", "g", messages.RaftLearner, "a"))
	halfLost.leader = ""
	mayListA := func(s *messages.RaftStatus) { s.List.AddressesWithoutMember = 1 }
	silenced := ledByA("a b d?", bAfterReplacement, d(messages.RaftLearner))
	silenced.followers = []string{"b"}
	requireMoves(t, map[string]moveCase{
		"a silent learner gets no vote": {silenced, move{}, "no vote yet"},
		"a whole group stays":           {ledByA("a b c", b, c), move{}, ""},
		"a member that is down stays":   {ledByA("a b c", follower("b", "a"), silent("c:1")), move{}, ""},
		"so does one whose name is wrong": {
			ledByA("a b c", follower("c", "a").at("b:1"), follower("c", "a")), move{}, "b:1 leads to the same server",
		},
		"one that another member reaches stays, and that member leads": {
			ledByA("a b c", b), move{handOver, "b"}, "no listed address leads to c",
		},
		"a leader does not hand over to one that reaches fewer": {
			ledByA("a b c d", follower("b", "a c"), follower("c", "a b"), follower("d", "b c").with(mayListA)),
			move{}, "",
		},
		"one that is on no list goes": {ledByA("a b c", follower("b", "a")), move{remove, "c"}, "leads to c"},
		"one that cannot write is named": {
			ledByA("a b c", b, c.with(func(s *messages.RaftStatus) { s.CannotWrite = true })),
			move{}, "c:1 cannot write",
		},
		"a newcomer has no vote": {
			ledByA("a b c", bAfterReplacement, empty("d", "a b").at("c:1")),
			move{addLearner, "d"}, "no vote yet for c:1",
		},
		"nor any place, if it does not list us": {
			ledByA("a b c", bAfterReplacement, empty("d", "x").at("c:1")), move{}, "no vote yet for c:1",
		},
		"the old id goes first": {
			ledByA("a b c d?", bAfterReplacement, d(messages.RaftLearner)), move{remove, "c"}, "no vote yet",
		},
		"even if an old report delays that": {
			ledByA("a b c d?", b, d(messages.RaftLearner)), move{handOver, "b"}, "no vote yet",
		},
		"and not one that is only down": {
			ledByA("a b f e c d?", bAfterReplacement, follower("f", "a"), silent("e:1"), d(messages.RaftLearner)),
			move{remove, "c"}, "no vote yet",
		},
		"the newcomer catches up": {
			ledByA("a b d?", bAfterReplacement, d(messages.RaftWaiting)), move{}, "no vote yet",
		},
		"and then gets its vote": {
			ledByA("a b d?", bAfterReplacement, d(messages.RaftLearner)), move{promote, "d"}, "no vote yet",
		},
		"a leader that one member lacks hands over": {ledByA("a b c", follower("b", "c"), c), move{handOver, "b"}, ""},
		"one that all lack leaves":                  {ledByA("a b", follower("b", "")), move{leave, "a"}, ""},
		"unless its name may only be wrong": {
			ledByA("a b", follower("b", "").with(func(s *messages.RaftStatus) { s.List.AddressesWithoutMember = 1 })),
			move{}, "",
		},
		"a copied folder is named": {
			ledByA("a b", follower("b", "a"), follower("a", "b")), move{}, "a:1 has this server's id",
		},
		"so is a lost majority": {leaderless, move{}, "run `namesrv recover"},
		"even beside a learner": {halfLost, move{}, "too many members have lost their state"},
		"another group's member is left out": {
			ledByA("a b", b, listed("c", "other", messages.RaftLeader, "a")), move{}, "another group has c:1",
		},
	})
}

func TestAGroupStandsDownForItsSuccessorAndOnlyForThat(t *testing.T) {
	now := time.Now()
	first := newGroupID("", "a", now)
	second := newGroupID(first, "a", now)
	third := newGroupID(second, "a", now.Add(-time.Hour)) // The clock is behind.
	s := survey{self: "a", group: second}
	meets := func(group string) string {
		s.others = []server{listed("b", group, messages.RaftLeader, ""), silent("c:1")}
		s.standDown = s.nextStandDown()
		return s.standDown.successorAt
	}
	require.Empty(t, meets(first))
	require.Empty(t, meets(newGroupID(newGroupID("", "a", now), "a", now.Add(time.Hour))), "another set's")
	require.Equal(t, "b:1", meets(third))
	require.Equal(t, "b:1", meets(""), "the successor's disk has been replaced")
	require.Empty(t, meets(second), "the name was wrong")
	require.Equal(t, "b:1", meets(third))
	s.others = []server{empty("d", "").at("b:1"), listed("c", second, messages.RaftWaiting, "")}
	require.Empty(t, s.nextStandDown(), "no listed server is in the successor any more")
	s.others = nil
	require.Empty(t, s.nextStandDown(), "it has been taken off the list")
}

func TestANewGroupStartsFromTheDetachedServerThatHasComeTheFurthest(t *testing.T) {
	detached := func(member, group string, index uint64) server {
		position := messages.RaftPosition{Group: group, Index: index}
		return empty(member, "").with(func(s *messages.RaftStatus) { s.Detached = position })
	}
	for want, others := range map[[2]string][]server{
		{"", ""}:       {empty("b", "")},
		{"c", "g"}:     {detached("b", "g", 7), detached("c", "g", 9), detached("d", "g", 8), empty("e", "")},
		{"c", "g.5.x"}: {detached("b", "g", 7), detached("c", "g.5.x", 2), detached("d", "g", 8)},
	} {
		source, replaced := emptyBeside("a", others...).latestDetached()
		require.Equal(t, want, [2]string{source, replaced})
	}
}

func TestANewMemberIsReadyWithoutAVoteOnlyIfThereIsNoGroupToWaitFor(t *testing.T) {
	led := follower("b", "").with(func(s *messages.RaftStatus) { s.Leader, s.Voters = "c:1", 3 })
	alone := follower("b", "").with(func(s *messages.RaftStatus) { s.Voters = 3 })
	for name, test := range map[string]struct {
		survey
		isReady bool
	}{
		"a far server has yet to answer":       {emptyBeside("a", alone, server{addr: "c:1"}), false},
		"only another server hears the leader": {emptyBeside("a", led, silent("c:1")), false},
		"two of three voters answer":           {emptyBeside("a", alone, follower("c", "")), false},
		"the majority is silent":               {emptyBeside("a", alone, silent("c:1")), true},
	} {
		isReady, isFinal := test.readiness(true, time.Hour)
		require.Equal(t, test.isReady, isReady, name)
		require.False(t, isFinal, name)
	}
}

func TestANewMemberWaitsAWhileForAGroupOfWhichOnlyOneHasTheLog(t *testing.T) {
	withLog := follower("b", "").with(func(s *messages.RaftStatus) { s.Voters = 3 })
	withoutLog := follower("c", "").with(func(s *messages.RaftStatus) { s.Group, s.Role = "", messages.RaftWaiting })
	s := emptyBeside("a", withLog, withoutLog)
	isReady, _ := s.readiness(true, time.Second)
	require.False(t, isReady, "replacing b now would lose the state")
	isReady, _ = s.readiness(true, time.Minute)
	require.True(t, isReady, "the majority is lost, and the routes must be served")
}

func TestANewFormatWaitsForEveryMember(t *testing.T) {
	upgraded := func(s *messages.RaftStatus) { s.Format = 2 }
	b, c := follower("b", "a c").with(upgraded), follower("c", "a b").with(upgraded)
	frozen := c
	frozen.isLive = false
	require.True(t, ledByA("a b c", b, c).allApply(2))
	require.True(t, ledByA("a b c", b, frozen).allApply(2))
	require.False(t, ledByA("a b c", b, follower("c", "a b")).allApply(2), "an old member")
	require.False(t, ledByA("a b c", b, silent("c:1")).allApply(2), "a member that has never answered")
	require.False(t, ledByA("a b", b, empty("c", "a b")).allApply(2), "an old server that is about to join")
}
