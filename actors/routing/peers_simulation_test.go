package routing

import (
	"flag"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

var simulations = flag.Int("simulations", 60, "how many seeds each simulation tries")

const (
	tick             = 50 * time.Millisecond
	simulatedPeriod  = 2 * time.Second
	simulatedTimeout = 6 * time.Second
	simulatedPing    = time.Second
	simulatedSilence = 3 * time.Second
)

// set is three servers, their links and their brokers, on one fake clock.
type set struct {
	t        require.TestingT
	random   *rand.Rand
	now      time.Time
	settings *messages.Settings
	servers  [3]*server
	brokers  []*simulatedBroker
	maxDelay time.Duration
	notices  []Notice
	model    *Tables // If it is set, it gets every registration too.
}

type server struct {
	*Tables
	name        string
	started     time.Time
	pausedUntil time.Time
	inbox       []func()      // These inputs wait until the server is not paused.
	skew        time.Duration // Its clock is this far ahead.
	links       [3]link       // There is one to each peer.
}

type timer struct {
	due time.Time
	run func()
}

// link is a server's connection to a peer that it follows. Deltas arrive late, but in order.
type link struct {
	isCut, hasInherited bool
	latency             time.Duration // A random part of up to maxDelay comes on top.
	source              *server       // It is nil while the link is down.
	mirror              *Mirror
	sent                *View
	askedAt, heardAt    time.Time
	asOf                time.Time
	isAsking            bool
	inFlight            []timer
}

type simulatedBroker struct {
	messages.RegisterBroker
	channel Channel
	isDead  bool
	isCut   [3]bool
}

func newSet(t require.TestingT, seed uint64) *set {
	s := &set{t: t, random: rand.New(rand.NewPCG(seed, 0)), now: start, settings: messages.DefaultSettings()}
	s.settings.DeleteTopicWithBrokerRegistration, s.settings.NotifyMinBrokerIDChanged = true, true
	s.settings.Peers = "0;1;2"
	for i := range s.servers {
		s.servers[i] = &server{Tables: &Tables{}, name: strconv.Itoa(i), started: s.now}
	}
	for i := range 6 {
		s.brokers = append(s.brokers, &simulatedBroker{channel: Channel(i + 1), RegisterBroker: messages.RegisterBroker{
			Cluster: "c", Group: string(rune('a' + i/2)), ID: int64(i % 2), Addr: strconv.Itoa(i),
			Timeout: simulatedTimeout, ActingMaster: messages.ActingMasterOn,
		}})
		s.editTopics(s.brokers[i])
	}
	return s
}

func (s *set) editTopics(b *simulatedBroker) {
	b.Version.Counter++
	b.Topics = []messages.TopicConfig{{Name: b.Group, Perm: 6}, {Name: "everywhere", Perm: 6}}
	for range 3 {
		name := "t" + strconv.Itoa(s.random.IntN(6))
		if !slices.ContainsFunc(b.Topics, func(c messages.TopicConfig) bool { return c.Name == name }) {
			b.Topics = append(b.Topics, messages.TopicConfig{Name: name, ReadQueues: s.random.Int32N(3), Perm: 6})
		}
	}
}

func (s *set) env(channel Channel) Env {
	return Env{Settings: s.settings, Now: s.now, Channel: channel}
}

func (s *set) envOf(on *server, channel Channel) Env {
	return Env{Settings: s.settings, Now: s.now.Add(on.skew), Channel: channel}
}

// handle does what the RouteActor does with an outcome.
func (s *set) handle(outcome Outcome) {
	s.notices = append(s.notices, outcome.Notices...)
}

func (s *set) fromBroker(b *simulatedBroker, input func(*server) Outcome) {
	for i, to := range s.servers {
		if !b.isCut[i] {
			to.inbox = append(to.inbox, func() { s.handle(input(to)) })
		}
	}
}

func (s *set) register(b *simulatedBroker) {
	request := b.RegisterBroker
	if s.model != nil {
		s.model.Apply(&request, s.env(b.channel))
	}
	s.fromBroker(b, func(to *server) Outcome { return to.Apply(&request, s.envOf(to, b.channel)) })
}

func (s *set) kill(b *simulatedBroker) {
	b.isDead = true
	s.fromBroker(b, func(to *server) Outcome { return to.Disconnect(s.envOf(to, b.channel)) })
}

func (s *set) restart(i int, keepsDisk bool) {
	old, view := s.servers[i], &View{}
	if keepsDisk {
		var err error
		view, _, err = Restore(new(Saver).Whole(old.Freeze(), false), nil, tick, s.now.Add(old.skew))
		require.NoError(s.t, err)
	}
	s.servers[i] = &server{Tables: view.Thaw(), name: old.name, started: s.now, skew: old.skew}
	for j := range old.links {
		s.servers[i].links[j] = link{isCut: old.links[j].isCut, latency: old.links[j].latency}
	}
}

func (s *set) run(length time.Duration) {
	for end := s.now.Add(length); s.now.Before(end); {
		s.now = s.now.Add(tick)
		for i, b := range s.brokers {
			if !b.isDead && (s.now.Sub(start)+time.Duration(i)*tick)%simulatedPeriod == 0 {
				s.register(b)
			}
		}
		for _, on := range s.servers {
			if s.now.After(on.pausedUntil) {
				s.runServer(on)
			}
		}
	}
}

func (s *set) runDue(timers *[]timer) {
	for len(*timers) > 0 && !(*timers)[0].due.After(s.now) {
		first := (*timers)[0]
		*timers = (*timers)[1:]
		first.run()
	}
}

func (s *set) runServer(on *server) {
	for _, input := range on.inbox {
		input()
	}
	on.inbox = nil
	for _, b := range on.Brokers() {
		key := BrokerKey{b.Cluster, b.Addr}
		if lease, _ := on.Lease(key); lease.Channel != PeerChannel && !s.now.Add(on.skew).Before(lease.Deadline) {
			s.handle(on.Expire(key, s.envOf(on, lease.Channel)))
		}
	}
	for i, source := range s.servers {
		if source != on {
			s.follow(on, &on.links[i], source)
		}
	}
	s.handle(on.Sweep(s.envOf(on, 0)))
}

func (s *set) follow(on *server, l *link, source *server) {
	if l.source != nil && (l.source != source && !l.isCut || s.now.Sub(l.heardAt) > simulatedSilence) {
		*l = link{isCut: l.isCut, latency: l.latency, hasInherited: l.hasInherited}
		s.handle(on.LosePeer(source.name, s.envOf(on, 0)))
	}
	if !l.isCut && s.now.After(source.pausedUntil) && len(source.inbox) == 0 {
		if l.source == nil {
			l.source, l.mirror, l.sent, l.heardAt = source, &Mirror{}, &View{}, s.now
		}
		s.send(on, l)
	}
	s.runDue(&l.inFlight)
}

// send delivers the peer's changes after a random delay, along with its answer to a ping if one is due.
func (s *set) send(on *server, l *link) {
	view, asks := l.source.Freeze(), !l.isAsking && s.now.Sub(l.askedAt) >= simulatedPing
	if !asks && view.Revision() == l.sent.Revision() {
		return
	}
	delta, sentAt := view.DeltaSince(l.sent, s.now.Add(l.source.skew)), s.now.Add(on.skew)
	l.sent = view
	if asks {
		l.askedAt, l.isAsking = s.now, true
	}
	delay := l.latency + time.Duration(s.random.Int64N(int64(s.maxDelay)+1))
	l.inFlight = append(l.inFlight, timer{s.now.Add(delay), func() {
		require.NoError(s.t, l.mirror.Apply(delta, s.now.Add(on.skew)))
		if asks {
			l.asOf, l.heardAt, l.isAsking = sentAt, s.now, false
		}
		l.mirror.ShareTopics(on.Freeze())
		snapshot := l.mirror.PeerSnapshot()
		require.True(s.t, snapshot.Agrees(view), "a Mirror differs from its source")
		snapshot.AsOf, snapshot.KnowsSince, snapshot.Inherit = l.asOf, l.source.started.Add(on.skew), !l.hasInherited
		l.hasInherited = true
		s.handle(on.Hear(l.source.name, snapshot, s.envOf(on, 0)))
	}})
}

// command gives an operator's command to one server.
func (s *set) command(i int, request messages.Request) Outcome {
	return s.servers[i].Apply(request, s.envOf(s.servers[i], 0))
}

// isolate cuts, or restores, the links to and from a server.
func (s *set) isolate(i int, isCut bool) {
	for j := range s.servers {
		s.servers[i].links[j].isCut, s.servers[j].links[i].isCut = isCut, isCut
	}
}

// slowDown gives every link a latency.
func (s *set) slowDown(latency time.Duration) {
	for _, on := range s.servers {
		for j := range on.links {
			on.links[j].latency = latency
		}
	}
}

// resetAtFirstServer closes a broker's connection to the first server.
func (s *set) resetAtFirstServer(b *simulatedBroker) {
	s.handle(s.servers[0].Disconnect(s.envOf(s.servers[0], b.channel)))
}

// disturb injects one random fault, gives one server a command, or changes a broker's topics.
func (s *set) disturb() {
	i, j, b := s.random.IntN(3), s.random.IntN(3), s.brokers[s.random.IntN(len(s.brokers))]
	switch s.random.IntN(11) {
	case 0:
		s.servers[i].links[j].isCut = !s.servers[i].links[j].isCut
	case 1, 2:
		b.isCut[i] = !b.isCut[i]
	case 3:
		s.servers[i].pausedUntil = s.now.Add(time.Duration(s.random.IntN(100)) * tick)
	case 4:
		s.restart(i, j > 0)
	case 5:
		s.maxDelay = time.Duration(s.random.IntN(10)) * tick
	case 6:
		s.kill(b)
	case 7:
		s.servers[i].links[j].latency = time.Duration(s.random.IntN(14)) * tick
	case 8:
		topic := b.Topics[s.random.IntN(len(b.Topics))].Name
		commands := []messages.Request{
			&messages.WipeWritePerm{Group: b.Group}, &messages.AddWritePerm{Group: b.Group},
			&messages.DeleteTopic{Topic: topic}, registerTopic(topic, b.Group, 9),
		}
		s.command(i, commands[s.random.IntN(len(commands))])
	default:
		b.isDead = false
		s.editTopics(b)
		s.register(b)
	}
}

// requireConverged checks that each server has exactly the brokers that it or a reachable peer hears,
// with their masters' current topics.
func (s *set) requireConverged(seed int) {
	for i, on := range s.servers {
		view := on.Freeze()
		requireConsistent(s.t, view)
		var want, got []string
		for _, b := range s.brokers {
			isHeard := false
			for j := range s.servers {
				isHeard = isHeard || !b.isDead && !b.isCut[j] && (i == j || !on.links[j].isCut)
			}
			if isHeard {
				want = append(want, b.Addr)
			}
			if isHeard && b.ID == messages.MasterID {
				topics := topicsOf(view, b.Group)
				require.ElementsMatch(s.t, b.Topics, topics, "seed %d, server %d, group %s", seed, i, b.Group)
			}
		}
		for _, b := range view.Brokers() {
			got = append(got, b.Addr)
		}
		require.Equal(s.t, want, got, "seed %d, server %d", seed, i)
	}
}

func topicsOf(v *View, group string) (topics []messages.TopicConfig) {
	for _, topic := range slices.Sorted(v.placements.topicsOn(group)) {
		q, _ := v.topics.Get(topic).queueOf(group)
		topics = append(topics, messages.TopicConfig{Name: topic, ReadQueues: q.ReadQueues, Perm: q.Perm})
	}
	return topics
}

func TestASetConverges(t *testing.T) {
	for seed := range shortened(*simulations, 4) {
		s := newSet(t, uint64(seed))
		for range 3 {
			for range 25 {
				s.disturb()
				s.run(time.Duration(s.random.IntN(30)) * tick)
			}
			for _, b := range s.brokers { // A new DataVersion ends every command, however late that arrives.
				b.Version.Counter++
			}
			s.run(4 * simulatedTimeout)
			s.requireConverged(seed)
		}
		revisions := func() []uint64 {
			return []uint64{s.servers[0].Freeze().Revision(), s.servers[1].Freeze().Revision()}
		}
		before := revisions()
		s.run(simulatedTimeout)
		require.Equal(t, before, revisions(), "seed %d: a quiet set goes on changing", seed)
	}
}
