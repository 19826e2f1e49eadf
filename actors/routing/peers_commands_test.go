package routing

import (
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

var (
	wipeA, unwipeA = &messages.WipeWritePerm{Group: "a"}, &messages.AddWritePerm{Group: "a"}
	deleteMine     = &messages.DeleteTopic{Topic: "mine"}
)

// commandedSet is a settledSet in which no registration deletes a topic, and whose first master has
// a topic "mine".
func commandedSet(t *testing.T) (*set, *simulatedBroker) {
	s, master := settledSet(t)
	s.settings.DeleteTopicWithBrokerRegistration = false
	s.create(master, "mine")
	s.run(simulatedPeriod)
	return s, master
}

// create gives a broker a topic, which it reports in a one-topic update.
func (s *set) create(b *simulatedBroker, topic string) {
	b.remove(topic)
	b.Topics = append(b.Topics, messages.TopicConfig{Name: topic, Perm: 6})
	update := *b
	update.Topics = b.Topics[len(b.Topics)-1:]
	s.register(&update)
}

func (b *simulatedBroker) remove(topic string) {
	b.Version.Counter++
	b.Topics = slices.DeleteFunc(slices.Clone(b.Topics), func(c messages.TopicConfig) bool { return c.Name == topic })
}

// perms has a character for each server: the permission of a topic on the group a, or - for no queue.
func (s *set) perms(topic string) (shown string) {
	for _, on := range s.servers {
		if q, found := on.topics.Get(topic).queueOf("a"); found {
			shown += fmt.Sprint(q.Perm)
		} else {
			shown += "-"
		}
	}
	return shown
}

func (s *set) requirePermsStay(length time.Duration, topic, want string) {
	for range length / tick {
		require.Equal(s.t, want, s.perms(topic), "at %v", s.now.Sub(start))
		s.run(tick)
	}
}

func TestACommandGivenToOneServerHoldsOnAll(t *testing.T) {
	for _, knowledge := range []string{"111", "211", "122", "221"} {
		s, master := commandedSet(t)
		master.remove("mine")
		for i := range s.servers {
			master.isCut[i] = knowledge[i] == '2'
		}
		s.slowDown(300 * time.Millisecond)
		s.run(2 * simulatedTimeout)
		require.Equal(t, knowledge, s.knowledgeOf(master))
		for _, c := range []struct {
			command     messages.Request
			topic, want string
		}{
			{wipeA, "a", "444"}, {unwipeA, "a", "666"}, {deleteMine, "mine", "---"},
			{registerTopic("manual", "a", 1), "manual", "666"},
		} {
			require.True(t, s.command(0, c.command).HasEffect, "%s: %T", knowledge, c.command)
			for range time.Second / tick {
				require.Equal(t, c.want[0], s.perms(c.topic)[0], "%s: %T was undone", knowledge, c.command)
				s.run(tick)
			}
			s.requirePermsStay(simulatedTimeout, c.topic, c.want)
		}
		master.isCut = [3]bool{}
		s.requirePermsStay(2*undeclaredWait, "manual", "666")
	}
}

func TestACommandReachesAServerThroughAnother(t *testing.T) {
	s, _ := commandedSet(t)
	s.servers[2].links[0].isCut = true
	s.command(0, wipeA)
	s.run(time.Second)
	require.Equal(t, "444", s.perms("a"))
}

func TestACommandStaysWhenTheBrokerReconnects(t *testing.T) {
	for _, isIsolated := range []bool{false, true} {
		s, master := commandedSet(t)
		master.remove("mine")
		s.run(simulatedPeriod)
		s.slowDown(time.Second)
		for _, command := range []messages.Request{wipeA, deleteMine, registerTopic("everywhere", "a", 9)} {
			s.command(0, command)
		}
		if isIsolated { // The server then drops the broker, and takes its next registration for its first.
			s.run(2 * time.Second)
			s.isolate(0, true)
			s.run(2 * simulatedSilence)
		}
		s.resetAtFirstServer(master)
		s.run(2 * simulatedPeriod)
		s.isolate(0, false)
		s.run(simulatedTimeout)
		require.Equal(t, []string{"444", "---"}, []string{s.perms("a"), s.perms("mine")})
		require.True(t, isIsolated || s.servers[0].queueOn("a", "everywhere").ReadQueues == 9)
	}
}

func TestADeletionHoldsOverAServerThatMissedItAfterTheOthersRestart(t *testing.T) {
	for _, wait := range []time.Duration{0, simulatedPeriod} { // The others may be a DataVersion behind.
		s, master := commandedSet(t)
		s.isolate(2, true)
		master.remove("mine")
		s.command(0, deleteMine)
		s.command(1, deleteMine)
		s.run(wait)
		master.isCut = [3]bool{true, true, false}
		s.run(simulatedPeriod)
		require.Equal(t, "--6", s.perms("mine"))
		s.restart(0, true)
		s.restart(1, true)
		s.isolate(2, false)
		s.run(time.Second)
		s.requirePermsStay(simulatedTimeout, "mine", "---")
	}
}

// commandWhileTheThirdIsDown gives a command to the first server, and then stops the second too. The
// third starts first, and only it hears what the master does next. Then the others start.
func (s *set) commandWhileTheThirdIsDown(master *simulatedBroker, command messages.Request, next func()) {
	s.isolate(2, true)
	s.restart(2, true)
	master.isCut = [3]bool{true, true, true}
	s.run(tick)
	s.command(0, command)
	s.run(tick)
	master.isCut[2] = false
	next()
	s.run(simulatedPeriod)
	s.restart(0, true)
	s.restart(1, true)
	s.isolate(2, false)
	s.run(time.Second)
	master.isCut = [3]bool{}
}

func TestADeletionHoldsOverAServerThatMissedItAndStartsFirst(t *testing.T) {
	s, master := commandedSet(t)
	s.commandWhileTheThirdIsDown(master, deleteMine, func() { master.remove("mine") })
	s.requirePermsStay(simulatedTimeout, "mine", "---")
}

func TestATopicThatIsCreatedAgainStaysOnAServerThatMissedItsDeletion(t *testing.T) {
	s, master := commandedSet(t)
	s.commandWhileTheThirdIsDown(master, deleteMine, func() { s.create(master, "mine") })
	s.requirePermsStay(simulatedTimeout, "mine", "666")
}

func TestAnAddedPermissionHoldsOverAServerThatMissedItAndHasANewerRegistration(t *testing.T) {
	for _, wasSecondHand := range []bool{false, true} {
		s, master := commandedSet(t)
		master.isCut[2] = wasSecondHand
		s.run(2 * simulatedTimeout)
		s.command(0, wipeA)
		s.run(time.Second)
		s.commandWhileTheThirdIsDown(master, unwipeA, func() { s.create(master, "other") })
		if wasSecondHand { // Only the next registration can then tell a wiped queue from a read-only one.
			s.run(2 * simulatedPeriod)
		}
		s.requirePermsStay(simulatedTimeout, "mine", "666")
	}
}

func TestAPermissionCanBeAddedOnAServerThatIsCutOffFromTheGroup(t *testing.T) {
	s, master := commandedSet(t)
	master.Topics = append(master.Topics, messages.TopicConfig{Name: "read-only", Perm: 4})
	s.run(simulatedPeriod)
	s.command(0, wipeA)
	s.run(time.Second)
	s.isolate(0, true)
	master.isCut[0], s.brokers[1].isCut[0] = true, true
	s.run(3 * simulatedTimeout)
	require.Equal(t, "-44", s.perms("mine"))
	s.command(0, unwipeA)
	s.create(master, "other")
	s.isolate(0, false)
	s.run(time.Second)
	s.requirePermsStay(simulatedTimeout, "mine", "666")
	require.Equal(t, "444", s.perms("read-only"))
}

func TestAFrozenServerTakesADeletionAfterTheRegistrationsThatItHadNotRead(t *testing.T) {
	s, master := commandedSet(t)
	s.servers[2].pausedUntil = s.now.Add(simulatedPeriod + 4*tick)
	s.run(simulatedPeriod + tick)
	master.remove("mine")
	s.command(0, deleteMine)
	s.run(2 * simulatedPeriod)
	require.Equal(t, "---", s.perms("mine"))
}

func TestTheLatestCommandWinsWhateverTheClocks(t *testing.T) {
	for _, skew := range []time.Duration{-time.Hour, 0, time.Hour} {
		s := newSet(t, 1)
		s.servers[0].skew = skew
		s.run(2 * simulatedPeriod)
		for i, c := range []struct {
			first, last messages.Request
			want        string
		}{{wipeA, unwipeA, "666"}, {unwipeA, wipeA, "444"}} {
			s.isolate(0, true)
			s.run(2 * simulatedSilence)
			s.command(i, c.first)
			s.run(time.Second)
			s.command(1-i, c.last)
			s.isolate(0, false)
			s.run(time.Second)
			s.requirePermsStay(simulatedTimeout, "a", c.want)
		}
	}
}

func TestACommandThatWasSentToEveryServerDoesNotUndoTheNext(t *testing.T) {
	s, _ := commandedSet(t)
	s.slowDown(600 * time.Millisecond)
	for i := range s.servers {
		s.command(i, wipeA)
		s.run(tick)
	}
	s.command(0, unwipeA)
	for range simulatedTimeout / tick {
		s.run(tick)
		require.Equal(t, "6", s.perms("a")[:1])
	}
	require.Equal(t, "666", s.perms("a"))
}

func TestALateCommandUndoesNothingThatCameAfterIt(t *testing.T) {
	for name, c := range map[string]struct {
		command messages.Request
		then    func(*set, *simulatedBroker)
	}{
		"a topic that is created again":  {deleteMine, func(s *set, b *simulatedBroker) { s.create(b, "mine") }},
		"a topic that is still declared": {deleteMine, (*set).register},
		"a topic that is registered again": {deleteMine, func(s *set, b *simulatedBroker) {
			b.remove("mine")
			s.command(1, registerTopic("mine", "a", 1))
		}},
		"a topic that is updated": {wipeA, func(s *set, b *simulatedBroker) { s.create(b, "mine") }},
		"a broker that restarts": {wipeA, func(s *set, b *simulatedBroker) {
			s.kill(b)
			s.run(2 * simulatedTimeout)
			b.isDead = false
		}},
	} {
		for _, missesTheBroker := range []bool{false, true} {
			t.Run(fmt.Sprint(name, " ", missesTheBroker), func(t *testing.T) {
				s, master := commandedSet(t)
				s.isolate(0, true)
				s.run(2 * simulatedSilence)
				master.isCut[0] = missesTheBroker
				s.command(0, c.command)
				s.run(tick)
				c.then(s, master)
				s.run(simulatedPeriod)
				s.isolate(0, false)
				for range 2 * simulatedTimeout / tick {
					s.run(tick)
					require.Equal(t, "66", s.perms("mine")[1:])
				}
				require.Equal(t, "666", s.perms("mine"))
			})
		}
	}
}

func TestAServerThatWasDownDoesNotWipeABrokerThatHasRestartedMeanwhile(t *testing.T) {
	s, master := commandedSet(t)
	s.command(0, wipeA)
	s.run(time.Second)
	s.servers[0].pausedUntil = s.now.Add(time.Hour)
	s.kill(master)
	s.run(simulatedTimeout)
	master.isDead = false
	s.run(simulatedPeriod)
	for i := range s.servers {
		s.restart(2-i, true)
		s.run(2 * simulatedPeriod)
	}
	s.requirePermsStay(simulatedTimeout, "a", "666")
}

func TestALateWipeHoldsForTheTopicsThatWereNotUpdatedSince(t *testing.T) {
	s, master := commandedSet(t)
	s.isolate(0, true)
	s.command(0, wipeA)
	s.create(master, "mine")
	s.run(2 * simulatedSilence)
	s.isolate(0, false)
	s.run(time.Second)
	require.Equal(t, []string{"444", "666"}, []string{s.perms("a"), s.perms("mine")})
}

func TestWhatIsRememberedOfCommandsIsBounded(t *testing.T) {
	s, _ := commandedSet(t)
	for i := range 3 * maxCommands {
		s.command(0, &messages.DeleteTopic{Topic: fmt.Sprint("gone", i)})
		if i%1000 == 0 {
			s.run(tick)
		}
	}
	s.command(0, wipeA)
	s.run(time.Second)
	require.Equal(t, "444", s.perms("a"))
	for _, on := range s.servers {
		require.LessOrEqual(t, on.commands.Len(), maxCommands)
		for _, p := range on.peers {
			require.LessOrEqual(t, p.view.commands.Len(), maxCommands)
			require.Empty(t, p.unsettled)
		}
	}
}

func TestAServerWithoutPeersRemembersNoCommand(t *testing.T) {
	f := newFleet().join(1, topicsNamed("t", 2))
	before := f.Revision()
	f.publish(deleteMine)
	require.Equal(t, before, f.Revision())
	f.publish(&messages.WipeWritePerm{Group: "g0"})
	require.Zero(t, f.commands.Len())
}

// TestCommandsToSingleServersHoldOnAll compares a set with one server that gets every input in order.
// Brokers reach all servers here, since otherwise there is no one right result.
func TestCommandsToSingleServersHoldOnAll(t *testing.T) {
	for seed := range shortened(*simulations, 4) {
		s := newSet(t, uint64(seed))
		s.settings.DeleteTopicWithBrokerRegistration = false
		s.model = &Tables{}
		for _, on := range s.servers {
			on.skew = time.Duration(s.random.IntN(7200)-3600) * time.Second
		}
		s.run(2 * simulatedPeriod)
		for round := range 3 {
			for range 12 {
				s.disturbLinks()
				s.giveRandomCommand()
				s.run(time.Duration(1+s.random.IntN(30)) * tick)
			}
			for i := range s.servers {
				s.isolate(i, false)
			}
			s.run(2 * simulatedTimeout)
			for i, on := range s.servers {
				requireConsistent(t, &on.View)
				for _, group := range []string{"a", "b", "c"} {
					require.Equal(t, topicsOf(&s.model.View, group), topicsOf(&on.View, group),
						"seed %d, round %d, server %d, group %s", seed, round, i, group)
				}
			}
		}
	}
}

func (s *set) disturbLinks() {
	i, j := s.random.IntN(3), s.random.IntN(3)
	switch s.random.IntN(5) {
	case 0:
		s.servers[i].links[j].isCut = !s.servers[i].links[j].isCut
	case 1:
		s.isolate(i, j > 0)
	case 2:
		s.servers[i].links[j].latency = time.Duration(s.random.IntN(14)) * tick
	case 3:
		s.restart(i, true)
	}
}

// giveRandomCommand does to a master and to one or two servers what mqadmin would.
func (s *set) giveRandomCommand() {
	master := s.brokers[2*s.random.IntN(3)]
	topic := fmt.Sprint(master.Group, s.random.IntN(3))
	var request messages.Request
	switch s.random.IntN(5) {
	case 0:
		request = &messages.WipeWritePerm{Group: master.Group}
	case 1:
		request = &messages.AddWritePerm{Group: master.Group}
	case 2:
		request = registerTopic("manual "+topic, master.Group, s.random.Int32N(9))
	case 3:
		master.remove(topic)
		request = &messages.DeleteTopic{Topic: []string{topic, "manual " + topic}[s.random.IntN(2)]}
	default:
		s.create(master, topic)
		return
	}
	s.model.Apply(request, s.env(0))
	s.command(s.random.IntN(3), request)
	if s.random.IntN(3) == 0 {
		s.command(s.random.IntN(3), request)
	}
}

// The fixtures have every field that format 1 has gained since the first release. Never rewrite them.
func TestCommandsAndManualQueuesOfFormat1AreRead(t *testing.T) {
	stored, err := os.ReadFile("testdata/routes-1-with-commands")
	require.NoError(t, err)
	restored, _, err := Restore(stored, nil, 0, start)
	require.NoError(t, err)
	sent, err := os.ReadFile("testdata/delta-1-with-commands")
	require.NoError(t, err)
	var m Mirror
	require.NoError(t, m.Apply(sent, start))
	for _, v := range []*View{restored, &m.tables.View} {
		require.True(t, v.isManual("a", "manual"))
		require.True(t, v.commands.Get(permKey("a")).isWipe)
		require.NotZero(t, v.commands.Get(deleteKey("deleted", "c")))
		registered := v.commands.Get(registerKey("manual", "a"))
		require.Equal(t, messages.Queue{Group: "a", ReadQueues: 1, Perm: 6}, registered.queue)
		require.NotZero(t, v.groups.Get("a").lowest().termBeganAt)
		require.Equal(t, moment(1), v.forgottenUpTo)
		require.Equal(t, time.Hour, v.clockAhead)
	}
	require.NotZero(t, m.tables.groups.Get("a").lowest().aliveSince)
}
