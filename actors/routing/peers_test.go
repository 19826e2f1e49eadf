package routing

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/actor-namesrv/namesrv/actors/internal/generate"
	"github.com/actor-namesrv/namesrv/messages"
)

// holders shows how each server has a broker: first-hand, second-hand, provisional or not.
func (s *set) holders(b *simulatedBroker) (shown string) {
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

// requireAlways runs the set, and looks at one server after every tick.
func (s *set) requireAlways(length time.Duration, b *simulatedBroker, server int, oneOf string) {
	for range length / tick {
		s.run(tick)
		require.Contains(s.t, oneOf, s.holders(b)[server:server+1], "at %v", s.now.Sub(epoch))
	}
}

func TestPeers(t *testing.T) {
	for name, test := range map[string]func(t *testing.T, s *set, master *simulatedBroker){
		"a broker that loses one server stays there with no gap, and must register again": func(t *testing.T, s *set, master *simulatedBroker) {
			master.isCut[0] = true
			s.act(s.servers[0], s.servers[0].Disconnect(s.env(master.channel)))
			s.requireAlways(3*simulatedTimeout, master, 0, "2")
			require.Empty(t, s.notices)
			status, _ := s.servers[0].Apply(&messages.QueryDataVersion{Cluster: "c", Addr: master.Addr, Version: master.Version}, s.env(0)).Reply.(*messages.VersionStatus)
			require.True(t, status.Changed)
		},
		"a killed broker leaves although a peer is frozen, and its thaw brings nothing back": func(t *testing.T, s *set, master *simulatedBroker) {
			s.servers[2].pausedUntil = s.now.Add(2 * time.Second)
			s.kill(master)
			s.run(400 * time.Millisecond)
			require.Equal(t, "--1", s.holders(master))
			require.NotEmpty(t, s.notices, "its slave must hear of it")
			s.requireAlways(simulatedTimeout, master, 0, "-")
			require.Equal(t, "---", s.holders(master))
		},
		"a second-hand broker causes no notice": func(t *testing.T, s *set, master *simulatedBroker) {
			master.isCut, s.brokers[1].isCut = [3]bool{true, true, false}, [3]bool{false, false, true}
			s.run(2 * simulatedTimeout)
			require.Equal(t, "221", s.holders(master))
			s.kill(master)
			s.run(3 * tick)
			require.Equal(t, "---", s.holders(master))
			require.Empty(t, s.notices)
		},
		"the brokers of a lost peer run out, however often the others restart": func(t *testing.T, s *set, master *simulatedBroker) {
			master.isCut = [3]bool{true, true, false}
			s.run(2 * simulatedTimeout)
			s.servers[2].pausedUntil = s.now.Add(time.Hour)
			s.run(simulatedSilence + tick)
			for i := range 4 {
				s.restart(i%2, false)
				s.run(time.Second)
				require.Equal(t, "pp1", s.holders(master))
			}
			s.run(simulatedTimeout - 3*time.Second)
			require.Equal(t, "--1", s.holders(master))
		},
		"what a server missed while down is gone or changed, and a wipe outlasts its registration": func(t *testing.T, s *set, master *simulatedBroker) {
			other := s.brokers[2]
			s.servers[0].pausedUntil = s.now.Add(time.Hour)
			s.kill(other)
			for _, on := range s.servers[1:] {
				on.Apply(&messages.WipeWritePerm{Group: master.Group}, s.env(0))
			}
			s.run(time.Second)
			s.restart(0, true)
			for _, wait := range []time.Duration{tick, 2 * simulatedPeriod} {
				s.run(wait)
				require.Equal(t, "---", s.holders(other))
				require.ElementsMatch(t, topicsOf(&s.servers[1].View, master.Group), topicsOf(&s.servers[0].View, master.Group))
			}
			require.Equal(t, len(master.Topics), s.servers[0].WipedTopics(master.Group))
		},
		"servers that restart together keep their snapshots, and fill one that has none": func(t *testing.T, s *set, master *simulatedBroker) {
			master.isCut = [3]bool{true, true, true}
			for i := range s.servers {
				s.restart(i, i > 0)
			}
			s.run(simulatedTimeout / 2)
			require.Equal(t, "ppp", s.holders(master))
			require.ElementsMatch(t, master.Topics, topicsOf(&s.servers[0].View, master.Group))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSet(t, 1)
			s.run(2*simulatedPeriod + 10*tick)
			require.Equal(t, "111", s.holders(s.brokers[0]))
			s.notices = nil
			test(t, s, s.brokers[0])
		})
	}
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
					s.act(on, on.Apply(request, s.env(1)))
				}
			},
			"restart": func(t *rapid.T) { s.restart(pick.Draw(t, "server"), rapid.Bool().Draw(t, "keepsDisk")) },
			"wait":    func(t *rapid.T) { s.run(time.Duration(rapid.IntRange(1, 8).Draw(t, "ticks")) * tick) },
			"": func(t *rapid.T) {
				for _, on := range s.servers {
					requireConsistent(t, &on.View)
					for name, g := range on.groups.All() {
						if require.Equal(t, g.lowest().Via, g.follows); g.follows != "" {
							require.ElementsMatch(t, topicsOf(on.peerNamed(g.follows).view, name), topicsOf(&on.View, name))
						}
					}
				}
			},
		})
		s.run(messages.DefaultBrokerTimeout + time.Second)
		require.False(t, slices.ContainsFunc(s.servers[:], func(on *server) bool { return on.brokers.Len()+on.topics.Len() > 0 }), "the dead are kept alive")
	})
}

func FuzzMirror(f *testing.F) {
	s := newSet(f, 1)
	s.run(simulatedPeriod)
	f.Add(s.servers[0].DeltaSince(&View{}, s.now))
	f.Fuzz(func(t *testing.T, data []byte) {
		if m, tables := (&Mirror{}), (&Tables{}); m.Apply(data, epoch) == nil {
			word := m.PeerSnapshot()
			word.Inherit = true
			tables.Hear("peer", word, s.env(0))
			requireConsistent(t, &tables.View)
		}
	})
}

// Peers may be of other releases, so every later one must read this. Never rewrite it.
func TestADeltaOfFormat1IsRead(t *testing.T) {
	snapshot, err := os.ReadFile("../testdata/format-1/routes.snapshot")
	require.NoError(t, err)
	want, err := Restore(snapshot[20:len(snapshot)-4], epoch)
	require.NoError(t, err)
	data, err := os.ReadFile("testdata/delta-1")
	require.NoError(t, err)
	var m Mirror
	require.NoError(t, m.Apply(data, epoch))
	env, request := Env{Settings: messages.DefaultSettings()}, &messages.GetRoute{Topic: "t"}
	require.IsType(t, &messages.Route{}, want.Answer(request, env))
	require.Equal(t, want.Answer(request, env), m.PeerSnapshot().view.Answer(request, env))
}
