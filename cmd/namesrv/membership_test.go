package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func (m *member) raft() *messages.RaftStatus {
	m.set.t.Helper()
	status, err := m.GetStatus(m.set.t.Context())
	require.NoError(m.set.t, err)
	return status.KV
}

func (s *set) without(absent ...*member) []*member {
	return slices.DeleteFunc(slices.Clone(s.members), func(m *member) bool { return slices.Contains(absent, m) })
}

func (s *set) awaitProblem(m *member, problem string) {
	s.t.Helper()
	s.await(m.addr+": "+problem, func() bool { return strings.Contains(m.raft().Problem, problem) })
}

// awaitWrites returns once each member that is up has taken a write.
func (s *set) awaitWrites() {
	s.t.Helper()
	s.awaitEach("a write", func(m *member) bool { return m.PutKV(s.t.Context(), "writes", m.addr, "v") == nil })
}

func (s *set) awaitVoters(count int) {
	s.t.Helper()
	s.awaitEach(fmt.Sprint(count, " voters"), func(m *member) bool { return m.raft().Voters == count })
}

// withHTTP gives the member an HTTP address from its next start on.
func (m *member) withHTTP() (httpAddress string) {
	httpAddress = reusableAddress(m.set.t)
	m.flags = append(m.flags, "--httpAddress", httpAddress)
	return httpAddress
}

func TestANameThatLeadsToAnotherMemberRemovesNobodyAndHeals(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	leader := s.leader()
	b, c := s.without(leader)[0], s.without(leader)[1]
	leader.cables[b].to.Store(&c.addr)
	b.kill() // No member reaches it now, and the leader dials its name anew.
	s.awaitProblem(leader, "leads to the same server")
	b.start()
	leader.cables[b].to.Store(&b.addr) // The connections to c stay open.
	s.awaitWhole().awaitWrites()
	for _, m := range s.members {
		require.NotContains(t, m.log(), "removed a member")
	}
}

func TestNamesThatAreSwappedAtTheStartHeal(t *testing.T) {
	t.Parallel()
	s := newSet(t, 3, "--replicateKv")
	point := func(isSwapped bool) {
		for _, m := range s.members {
			b, c := s.without(m)[0], s.without(m)[1]
			toB, toC := b, c
			if isSwapped {
				toB, toC = c, b
			}
			m.cables[b].to.Store(&toB.addr)
			m.cables[c].to.Store(&toC.addr)
		}
	}
	point(true)
	s.start()
	point(false)
	s.awaitWrites()
	s.awaitWhole()
}

func TestAnEmptyServerJoinsOnlyAGroupThatItLists(t *testing.T) {
	t.Parallel()
	s := newSet(t, 4, "--replicateKv")
	production, test := s.members[:3], s.members[3]
	victim := production[0]
	test.listed, s.members = []*member{test}, production
	test.start()
	test.put("k", "test")
	s.start().members[1].put("k", "production")
	test.kill()
	test.listed = []*member{test, victim}
	test.start()

	victim.isolate(true) // So the test server is the only one to find it empty.
	victim.replace()
	s.awaitProblem(test, "no vote yet for")
	victim.isolate(false)
	s.awaitWhole().awaitKV(map[string]string{"k": "production"})
	require.Equal(t, production[1].raft().Group, victim.raft().Group)
	require.NotContains(t, test.log(), "let a new member in")
}

func TestTwoDisksOfFiveAreReplacedWhileAThirdServerIsDown(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 5, "--replicateKv").start()
	leader := s.leader()
	leader.put("k", "v")
	down := s.without(leader)[0]
	id := down.raft().Member
	down.kill()
	for _, m := range []*member{s.without(leader, down)[0], leader} {
		httpAddress := m.withHTTP()
		m.replace()
		s.await("readiness", func() bool { return isReady(t, httpAddress) })
		require.Equal(t, 5, m.raft().Voters)
	}
	s.awaitWrites()
	down.start()
	s.awaitWhole().awaitKV(map[string]string{"k": "v"})
	for _, m := range s.members {
		require.NotRegexp(t, "removed a member.*"+id, m.log())
	}
}

func TestAFarServerIsNotReadyBeforeItHasItsVote(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	m := s.without(s.leader())[0]
	for _, other := range s.without(m) {
		m.cables[other].delay.Store(int64(600 * time.Millisecond))
		other.cables[m].delay.Store(int64(600 * time.Millisecond))
	}
	httpAddress := m.withHTTP()
	m.kill()
	replaced := make(chan struct{})
	go func() { // The boot line comes late, and /readyz must fail before it too.
		defer close(replaced)
		m.replace()
	}()
	s.await("readiness", func() bool { return isListening(httpAddress) && isReady(t, httpAddress) })
	require.Contains(t, []messages.RaftRole{messages.RaftFollower, messages.RaftLeader}, m.raft().Role)
	<-replaced
}

func TestTheLeaderIsTakenOffTheListUntilOneServerIsLeft(t *testing.T) {
	takesLong(t)
	t.Parallel()
	s := newSet(t, 3, "--replicateKv").start()
	s.members[0].put("k", "v")
	for len(s.members) > 1 {
		leaving := s.leader()
		s.members = s.without(leaving)
		for _, m := range s.members {
			m.stop()
			m.start()
			s.awaitWrites()
		}
		s.awaitVoters(len(s.members))
		leaving.stop()
		s.awaitWhole().awaitWrites()
	}
	s.awaitKV(map[string]string{"k": "v"})
}

func TestALeaderHandsOverBeforeItStops(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3, "--replicateKv")
	c.leading(isWhole)
	leader := c.leader()
	leader.stop()
	require.Regexp(t, `handed over before stopping.*"raft": "kv"`, leader.log())
	leader.start()
	c.awaitWhole().awaitWrites()

	i, _ := c.leading(func(s *messages.ControllerStatus) bool { return isWhole(s) && len(s.Absent) == 0 })
	c.members[i].stop()
	require.Regexp(t, `handed over before stopping.*"raft": "controller"`, c.members[i].log())
	c.ask(&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"})
}

func TestANodeOfAnotherControllerGroupDoesNotVote(t *testing.T) {
	t.Parallel()
	c := newControlled(t, 3)
	i, _ := c.leading(isWhole)
	leader := c.members[i]
	renamed, third := c.without(leader)[0], c.without(leader)[1]
	renamed.kill()
	renamed.flags = append(renamed.flags, "--controllerDLegerGroup", "another")
	renamed.start()
	c.await("the warning", func() bool { return strings.Contains(leader.log(), `Group is \"another\"`) })
	third.kill()
	claim := &messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "127.0.0.1:1;0"}
	_, err := c.nodes[i].Ask(t.Context(), claim)
	require.Error(t, err, "one node is no majority")
}
