package routing

import (
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

// knowledgeOf returns a character for each server, which says how that knows a broker: 1 for
// first-hand, 2 for second-hand, p for provisional and - for not at all.
func (s *set) knowledgeOf(b *simulatedBroker) (shown string) {
	for _, on := range s.servers {
		switch m := on.member(BrokerKey{b.Cluster, b.Addr}); {
		case m == nil:
			shown += "-"
		case m.isSecondHand():
			shown += "2"
		case m.Provisional:
			shown += "p"
		default:
			shown += "1"
		}
	}
	return shown
}

// requireAlways runs the set. After every tick, the first server's knowledgeOf the broker must be want.
func (s *set) requireAlways(length time.Duration, b *simulatedBroker, want string) {
	for range length / tick {
		s.run(tick)
		require.Equal(s.t, want, s.knowledgeOf(b)[:1], "at %v", s.now.Sub(start))
	}
}

// settledSet returns a set in which every server hears every broker, and the first group's master.
func settledSet(t *testing.T) (*set, *simulatedBroker) {
	s := newSet(t, 1)
	s.run(2*simulatedPeriod + 10*tick)
	require.Equal(t, "111", s.knowledgeOf(s.brokers[0]))
	s.notices = nil
	return s, s.brokers[0]
}

func TestABrokerThatLosesOneServerStaysThereAndMustRegisterAgain(t *testing.T) {
	s, master := settledSet(t)
	master.isCut[0] = true
	s.resetAtFirstServer(master)
	s.requireAlways(3*simulatedTimeout, master, "2")
	require.Empty(t, s.notices)
	query := &messages.QueryDataVersion{Cluster: "c", Addr: master.Addr, Version: master.Version}
	status, _ := s.servers[0].Apply(query, s.env(0)).Reply.(*messages.VersionStatus)
	require.True(t, status.Changed)
}

func TestABrokerThatLosesOneServerHasNoGapAtAnyDistance(t *testing.T) {
	for _, latency := range []time.Duration{300 * time.Millisecond, 1200 * time.Millisecond} {
		s, master := settledSet(t)
		s.slowDown(latency)
		s.run(simulatedSilence)
		master.isCut[0] = true
		s.resetAtFirstServer(master)
		s.requireAlways(2*simulatedTimeout, master, "2")
	}
}

func TestAKilledBrokerLeavesWhenItsPeersWithdrawIt(t *testing.T) {
	s, master := settledSet(t)
	s.kill(master)
	s.run(3 * tick)
	require.Equal(t, "---", s.knowledgeOf(master))
	require.NotEmpty(t, s.notices, "the slave must be notified")
}

func TestAKilledBrokerLeavesWithAFrozenPeersLinkAndDoesNotReturnWithThePeer(t *testing.T) {
	s, master := settledSet(t)
	s.servers[2].pausedUntil = s.now.Add(simulatedSilence + time.Second)
	s.kill(master)
	s.requireAlways(simulatedSilence-simulatedPing, master, "2")
	s.run(simulatedPing + 2*tick)
	require.Equal(t, "--1", s.knowledgeOf(master))
	require.NotEmpty(t, s.notices, "the slave must be notified")
	s.requireAlways(simulatedTimeout, master, "-")
	require.Equal(t, "---", s.knowledgeOf(master))
}

func TestABrokerThatALostPeerVouchedForLaterBecomesProvisional(t *testing.T) {
	s, master := settledSet(t)
	master.isCut[0] = true
	s.resetAtFirstServer(master)
	s.run(withdrawalTime + simulatedPing + 2*tick)
	s.isolate(0, true)
	s.run(simulatedSilence + time.Second)
	require.Equal(t, "p11", s.knowledgeOf(master))
}

func TestAServerKeepsItsOwnQueuesUntilAPeerShowsNewerOnes(t *testing.T) {
	for name, isSameVersion := range map[string]bool{"a new version": false, "a later part": true} {
		s, master := settledSet(t)
		s.slowDown(time.Second)
		master.Topics = append(master.Topics, messages.TopicConfig{Name: "new", Perm: 6})
		if !isSameVersion {
			master.Version.Counter++
		}
		s.register(master)
		s.run(tick)
		master.isCut[0] = true
		s.resetAtFirstServer(master)
		for range simulatedTimeout / tick {
			require.ElementsMatch(t, master.Topics, topicsOf(&s.servers[0].View, "a"), name)
			s.run(tick)
		}
		s.editTopics(master)
		s.run(simulatedTimeout)
		require.ElementsMatch(t, master.Topics, topicsOf(&s.servers[0].View, "a"), name)
	}
}

func TestASecondHandBrokerCausesNoNotice(t *testing.T) {
	s, master := settledSet(t)
	master.isCut, s.brokers[1].isCut = [3]bool{true, true, false}, [3]bool{false, false, true}
	s.run(2 * simulatedTimeout)
	require.Equal(t, "221", s.knowledgeOf(master))
	s.kill(master)
	s.run(3 * tick)
	require.Equal(t, "---", s.knowledgeOf(master))
	require.Empty(t, s.notices)
}

func TestTheBrokersOfALostPeerTimeOutHoweverOftenTheOthersRestart(t *testing.T) {
	s, master := settledSet(t)
	master.isCut = [3]bool{true, true, false}
	s.run(2 * simulatedTimeout)
	s.servers[2].pausedUntil = s.now.Add(time.Hour)
	s.run(simulatedSilence + tick)
	for i := range 4 {
		s.restart(i%2, false)
		s.run(time.Second)
		require.Equal(t, "pp1", s.knowledgeOf(master))
	}
	s.run(simulatedTimeout - 3*time.Second)
	require.Equal(t, "--1", s.knowledgeOf(master))
}

func TestARestartedServerCatchesUpAndAWipeSurvivesTheNextRegistration(t *testing.T) {
	s, master := settledSet(t)
	other := s.brokers[2]
	s.servers[0].pausedUntil = s.now.Add(time.Hour)
	s.kill(other)
	for _, on := range s.servers[1:] {
		on.Apply(&messages.WipeWritePerm{Group: master.Group}, s.env(0))
	}
	s.run(simulatedSilence + time.Second)
	s.restart(0, true)
	for _, wait := range []time.Duration{tick, 2 * simulatedPeriod} {
		s.run(wait)
		require.Equal(t, "---", s.knowledgeOf(other))
		want := topicsOf(&s.servers[1].View, master.Group)
		require.ElementsMatch(t, want, topicsOf(&s.servers[0].View, master.Group))
	}
	require.Equal(t, len(master.Topics), s.servers[0].WipedTopics(master.Group))
}

func TestServersThatRestartTogetherKeepTheirSnapshotsAndFillOneThatHasNone(t *testing.T) {
	s, master := settledSet(t)
	master.isCut = [3]bool{true, true, true}
	for i := range s.servers {
		s.restart(i, i > 0)
	}
	s.run(simulatedTimeout / 2)
	require.Equal(t, "ppp", s.knowledgeOf(master))
	require.ElementsMatch(t, master.Topics, topicsOf(&s.servers[0].View, master.Group))
}

// requireFollowing checks that each group that follows a peer has that peer's queues, and its mappings
// of every topic that has a route.
func requireFollowing(t require.TestingT, tables *Tables) {
	for name, g := range tables.groups.All() {
		if g.follows != "" {
			require.Equal(t, g.lowest().Via, g.follows)
			theirs := tables.peerNamed(g.follows).view
			require.ElementsMatch(t, topicsOf(theirs, name), topicsOf(&tables.View, name))
			for topic := range tables.topics.Keys() {
				require.Equal(t, mappingOf(theirs, topic, name), mappingOf(&tables.View, topic, name), topic)
			}
		}
	}
}

func mappingOf(v *View, topic, group string) *messages.Mapping {
	set := v.mappings.Get(topic)
	if i, found := set.search(group); found {
		return &set.list[i]
	}
	return nil
}

func TestClaimsThatCollideLeaveTheTablesConsistent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newSet(t, 1)
		s.brokers = nil
		pick := rapid.IntRange(0, 2)
		t.Repeat(map[string]func(*rapid.T){
			"request": func(t *rapid.T) {
				on := s.servers[pick.Draw(t, "server")]
				for _, request := range rapid.SliceOfN(generate.RouteWrite(), 1, 5).Draw(t, "requests") {
					s.handle(on.Apply(request, s.env(1)))
				}
			},
			"restart": func(t *rapid.T) { s.restart(pick.Draw(t, "server"), rapid.Bool().Draw(t, "keepsDisk")) },
			"wait":    func(t *rapid.T) { s.run(time.Duration(rapid.IntRange(1, 8).Draw(t, "ticks")) * tick) },
			"": func(t *rapid.T) {
				for _, on := range s.servers {
					requireConsistent(t, &on.View)
					requireFollowing(t, on.Tables)
				}
			},
		})
		s.run(messages.DefaultBrokerTimeout + time.Second)
		for _, on := range s.servers {
			require.Zero(t, on.brokers.Len()+on.topics.Len(), "the peers keep dead brokers alive")
		}
	})
}

func FuzzMirror(f *testing.F) {
	s := newSet(f, 1)
	s.run(simulatedPeriod)
	f.Add(s.servers[0].DeltaSince(&View{}, s.now))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, tables := &Mirror{}, &Tables{}
		if err := m.Apply(data, start); err == nil {
			snapshot := m.PeerSnapshot()
			snapshot.Inherit = true
			tables.Hear("peer", snapshot, s.env(0))
			requireConsistent(t, &tables.View)
		}
	})
}

// A peer may run an earlier release, so every release must read testdata/delta-1. Never rewrite it.
func TestADeltaOfFormat1IsRead(t *testing.T) {
	want, _, err := Restore(routesOfFormat1(t), nil, 0, start)
	require.NoError(t, err)
	data, err := os.ReadFile("testdata/delta-1")
	require.NoError(t, err)
	var m Mirror
	require.NoError(t, m.Apply(data, start))
	env, request := Env{Settings: messages.DefaultSettings()}, &messages.GetRoute{Topic: "t"}
	require.IsType(t, &messages.Route{}, want.Answer(request, env))
	require.Equal(t, want.Answer(request, env), m.PeerSnapshot().view.Answer(request, env))
}
