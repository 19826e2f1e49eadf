package election

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

var simulations = flag.Int("simulations", 40, "how many seeds TestSimulation tries")

const tick = 100 * time.Millisecond

// world is three nodes and two groups of brokers. One log stands in for Raft, which
// takes the leader's proposals late or never, and gives them to each node late.
type world struct {
	t        *testing.T
	random   *rand.Rand
	now      time.Time
	settings *messages.Settings
	isRough  bool

	log     [][]byte
	truth   *Node // It has the whole log.
	nodes   []*simulatedNode
	leader  *simulatedNode // Nil without a majority.
	brokers []*simulatedBroker

	later       []event
	lastChannel routing.Channel
	masters     map[string]int64 // By group and epoch: whom any broker has been told of.
	elections   int
}

type event struct {
	at time.Time
	do func()
}

type simulatedNode struct {
	*Node
	applied     int
	pausedUntil time.Time
	replies     map[Ticket]func(messages.Reply)
	lastTicket  Ticket
}

type simulatedBroker struct {
	Broker
	channel     routing.Channel // Zero while it is down.
	isCut       [3]bool
	pausedUntil time.Time
	hasID       bool
	hasStarted  bool
	epoch       int32 // The last that it took a role in.
	isMaster    bool
}

func (b *simulatedBroker) addr() string { return fmt.Sprint(b.Group, b.ID) }

func (w *world) chance(percent int) bool { return w.isRough && w.random.IntN(100) < percent }

func (w *world) after(most time.Duration, do func()) {
	w.later = append(w.later, event{w.now.Add(time.Duration(w.random.Int64N(int64(most)))), do})
}

// send loses, delays and repeats.
func (w *world) send(deliver func()) {
	if w.chance(5) {
		w.after(4*time.Second, deliver)
	}
	if !w.chance(10) {
		w.after(2*tick, deliver)
	}
}

// onNode does nothing once the node has restarted, and waits while it is paused.
func (w *world) onNode(n *simulatedNode, channel routing.Channel, input func(Env) Outcome) {
	switch {
	case !slices.Contains(w.nodes, n):
	case w.now.Before(n.pausedUntil):
		w.after(tick, func() { w.onNode(n, channel, input) })
	default:
		w.follow(n, input(Env{w.settings, w.now, channel}))
	}
}

func (w *world) follow(n *simulatedNode, o Outcome) {
	n.Freeze()
	for _, a := range o.Answers {
		reply, isAwaited := n.replies[a.Ticket]
		require.True(w.t, isAwaited, "a second answer")
		delete(n.replies, a.Ticket)
		w.send(func() { reply(a.Reply) })
	}
	for _, p := range o.Proposals {
		isLost, isLate := w.chance(10) || w.leader != n, w.chance(10)
		if isLost || isLate {
			w.after(2*time.Second, func() { w.onNode(n, 0, func(env Env) Outcome { return n.Fail(p, "no majority", env) }) })
		}
		if !isLost {
			w.after(map[bool]time.Duration{false: tick, true: 5 * time.Second}[isLate], func() { w.commit(p.Data) })
		}
	}
	for _, alarm := range o.Alarms {
		w.later = append(w.later, event{alarm.At, func() { w.onNode(n, 0, func(env Env) Outcome { return n.Wake(alarm.Group, env) }) }})
	}
	for _, notice := range o.Notices {
		b := w.brokers[slices.IndexFunc(w.brokers, func(b *simulatedBroker) bool { return b.addr() == notice.To.Addr })]
		require.True(w.t, n.presence(b.Broker).isHeard(), "a notice to the dead")
		w.send(func() {
			if b.channel != 0 {
				w.takeRole(b, &notice.Group)
				w.onNode(n, 0, func(env Env) Outcome { return n.Told(notice, env) })
			}
		})
	}
}

// commit checks each change to a group.
func (w *world) commit(data []byte) {
	before := w.truth.Freeze()
	w.log = append(w.log, data)
	w.truth.Apply(data, Env{w.settings, w.now, 0})
	for name, g := range w.truth.groups.All() {
		old := before.groups.Get(name)
		if old == nil {
			continue
		}
		require.GreaterOrEqual(w.t, g.MasterEpoch, old.MasterEpoch)
		require.GreaterOrEqual(w.t, g.SetEpoch, old.SetEpoch)
		require.True(w.t, slices.Equal(g.Set, old.Set) || g.SetEpoch > old.SetEpoch, "another set in the same epoch")
		if g.Master != old.Master {
			w.elections++
			require.Greater(w.t, g.MasterEpoch, old.MasterEpoch)
			require.True(w.t, g.Master == 0 || old.MasterEpoch == 0 || old.isInSet(g.Master) || w.settings.EnableElectUncleanMaster, "a master from outside the set")
		}
	}
}

func (w *world) takeRole(b *simulatedBroker, g *messages.SyncState) {
	if g.MasterID == 0 {
		return
	}
	key := fmt.Sprint(b.Group, g.MasterEpoch)
	if known, isKnown := w.masters[key]; isKnown {
		require.Equal(w.t, known, g.MasterID, "two masters in one epoch")
	}
	if w.masters[key] = g.MasterID; g.MasterEpoch >= b.epoch {
		b.epoch, b.isMaster = g.MasterEpoch, g.MasterID == b.ID
	}
}

func (w *world) ask(b *simulatedBroker, to int, request messages.Request, then func(messages.Reply)) {
	n, channel := w.nodes[to], b.channel
	if b.isCut[to] {
		return
	}
	w.send(func() {
		w.onNode(n, channel, func(env Env) Outcome {
			if channel != b.channel { // Nothing follows a connection's close.
				return Outcome{}
			}
			n.lastTicket++
			n.replies[n.lastTicket] = func(reply messages.Reply) {
				if channel == b.channel {
					then(reply)
				}
			}
			if declaration, _ := messages.DeclarationOf(request); !declaration.Writes {
				return Outcome{Answers: []Answer{{n.lastTicket, n.Answer(request)}}}
			}
			return n.Submit(n.lastTicket, request, env)
		})
	})
}

// live is one second of a broker. It asks any node that takes itself for the leader.
func (w *world) live(b *simulatedBroker) {
	for i, n := range w.nodes {
		if b.hasID {
			w.ask(b, i, &messages.ControllerHeartbeat{Cluster: "c", Group: b.Group, Addr: b.addr(), ID: b.ID, Epoch: b.epoch, Timeout: 4 * time.Second}, func(messages.Reply) {})
		}
		switch {
		case !n.serves:
		case !b.hasID:
			w.ask(b, i, &messages.ClaimID{Cluster: "c", Group: b.Group, ID: b.ID, CheckCode: b.addr() + ";0"}, func(reply messages.Reply) {
				_, isGranted := reply.(*messages.SyncState)
				b.hasID = b.hasID || isGranted
			})
		case !b.hasStarted:
			w.ask(b, i, &messages.RegisterID{Cluster: "c", Group: b.Group, ID: b.ID, Addr: b.addr()}, func(reply messages.Reply) {
				if g, ok := reply.(*messages.SyncState); ok {
					b.hasStarted = true
					w.takeRole(b, g)
				}
			})
		default:
			w.ask(b, i, &messages.GetSyncState{Group: b.Group}, func(reply messages.Reply) {
				if g, ok := reply.(*messages.SyncState); ok {
					w.sync(b, i, g)
				}
			})
		}
	}
}

func (w *world) sync(b *simulatedBroker, node int, g *messages.SyncState) {
	takeRole := func(reply messages.Reply) {
		if elected, ok := reply.(*messages.Elected); ok {
			w.takeRole(b, &elected.Group)
		}
	}
	switch w.takeRole(b, g); {
	case g.MasterID == 0:
		w.ask(b, node, &messages.ElectMaster{Group: b.Group, ID: b.ID}, takeRole)
	case w.chance(2):
		w.ask(b, node, &messages.DesignateMaster{Group: b.Group, ID: b.ID}, takeRole)
	case b.isMaster:
		alter := &messages.AlterSyncSet{Group: b.Group, MasterID: b.ID, MasterEpoch: b.epoch, SetEpoch: g.SetEpoch}
		for _, other := range w.brokers {
			if other.Group == b.Group && other.channel != 0 && other.epoch == b.epoch {
				alter.Set = append(alter.Set, other.ID)
			}
		}
		w.ask(b, node, alter, func(messages.Reply) {})
	}
}

func (w *world) boot(b *simulatedBroker) {
	w.lastChannel++
	b.channel, b.hasStarted, b.isMaster = w.lastChannel, false, false
}

func (w *world) newNode() *simulatedNode {
	return &simulatedNode{Node: NewNode(nil, w.random.Uint64()), replies: map[Ticket]func(messages.Reply){}}
}

func (w *world) catchUp(n *simulatedNode) {
	for ; n.applied < len(w.log); n.applied++ {
		w.follow(n, n.Apply(w.log[n.applied], Env{w.settings, w.now, 0}))
	}
}

// crown gives Raft another leader, or none. The old one notices late.
func (w *world) crown(next *simulatedNode) {
	if old := w.leader; old != nil && old != next {
		w.after(time.Second, func() {
			w.onNode(old, 0, func(env Env) Outcome {
				if w.leader == old {
					return Outcome{}
				}
				return old.Lead(false, env)
			})
		})
	}
	if w.leader = next; next != nil {
		next.pausedUntil = w.now
		w.catchUp(next)
		w.follow(next, next.Lead(true, Env{w.settings, w.now, 0}))
	}
}

func (w *world) disturb() {
	b, i := w.brokers[w.random.IntN(len(w.brokers))], w.random.IntN(len(w.nodes))
	pause := time.Duration(w.random.IntN(8000)) * time.Millisecond
	switch w.random.IntN(9) {
	case 0, 1:
		for j, n := range w.nodes {
			if channel := b.channel; channel != 0 && !b.isCut[j] {
				w.after(tick, func() { w.onNode(n, channel, n.Disconnect) })
			}
		}
		b.channel = 0
	case 2, 3:
		w.boot(b)
	case 4:
		b.pausedUntil = w.now.Add(pause)
	case 5:
		b.isCut[i] = !b.isCut[i] && w.chance(50)
	case 6:
		w.nodes[i].pausedUntil = w.now.Add(pause)
	case 7:
		w.crown(append(w.nodes, nil)[w.random.IntN(4)])
	default:
		old := w.nodes[i]
		if w.nodes[i] = w.newNode(); w.chance(50) { // Or else its disk is lost.
			saved, err := old.Snapshot()
			require.NoError(w.t, err)
			require.NoError(w.t, w.nodes[i].Restore(saved))
			w.nodes[i].applied = old.applied
		}
		if old == w.leader {
			w.crown(w.nodes[w.random.IntN(len(w.nodes))])
		}
	}
}

func (w *world) run(length time.Duration) {
	for step := range length / tick {
		if w.now = w.now.Add(tick); w.chance(6) {
			w.disturb()
		}
		due := w.later
		w.later = nil
		for _, e := range due {
			if e.at.After(w.now) {
				w.later = append(w.later, e)
			} else {
				e.do()
			}
		}
		for i, b := range w.brokers {
			if b.channel != 0 && int(step)%10 == i && !w.now.Before(b.pausedUntil) {
				w.live(b)
			}
		}
		for _, n := range w.nodes {
			if !w.now.Before(n.pausedUntil) && !w.chance(30) {
				w.tend(n)
			}
		}
	}
}

func (w *world) tend(n *simulatedNode) {
	w.catchUp(n)
	for _, channel := range slices.Sorted(n.onChannel.Keys()) {
		for _, b := range n.BrokersOn(channel) {
			w.follow(n, n.Expire(b, Env{w.settings, w.now, channel}))
		}
	}
}

func (w *world) requireSettled() {
	want, err := w.truth.Snapshot()
	require.NoError(w.t, err)
	for _, n := range w.nodes {
		require.Equal(w.t, w.truth.sortedGroups(), n.sortedGroups())
		require.Empty(w.t, n.agendas)
	}
	require.NoError(w.t, NewNode(nil, 0).Restore(want))
	for _, b := range w.brokers {
		g := w.truth.groups.Get(b.Group)
		if b.channel == 0 || !b.hasID || !g.isInSet(b.ID) && !w.settings.EnableElectUncleanMaster {
			continue
		}
		i := slices.IndexFunc(w.brokers, func(m *simulatedBroker) bool { return m.Group == g.Name && m.ID == g.Master })
		require.True(w.t, i >= 0 && w.brokers[i].channel != 0 && w.brokers[i].isMaster, "%s has a candidate and no live master", g.Name)
		require.Equal(w.t, g.MasterEpoch, b.epoch)
	}
}

func TestSimulation(t *testing.T) {
	elections := 0
	for seed := range *simulations {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			w := &world{t: t, random: rand.New(rand.NewPCG(uint64(seed), 14)), now: start, settings: messages.DefaultSettings(), truth: NewNode(nil, 0), masters: map[string]int64{}}
			w.settings.EnableElectUncleanMaster = seed%4 == 0
			w.nodes = []*simulatedNode{w.newNode(), w.newNode(), w.newNode()}
			for i := range 6 {
				w.brokers = append(w.brokers, &simulatedBroker{Broker: Broker{"c", fmt.Sprint("g", i/3, "-"), int64(1 + i%3)}})
				w.boot(w.brokers[i])
			}
			w.crown(w.nodes[0])
			for range 3 {
				w.isRough = true
				w.run(time.Minute)
				w.isRough = false
				for _, b := range w.brokers {
					b.isCut = [3]bool{}
				}
				if w.leader == nil {
					w.crown(w.nodes[0])
				}
				w.run(40*time.Second + tick*time.Duration(seed%10))
				w.requireSettled()
			}
			elections += w.elections
		})
	}
	t.Log(elections, "changes of master")
	require.Greater(t, elections, 3**simulations)
}

func FuzzApply(f *testing.F) {
	g := &group{Name: "g", Members: []member{{ID: 1, Addr: "a"}}, Master: 1, MasterEpoch: 1, Set: []int64{1}}
	f.Add(replace(nil, g).encode())
	f.Add((&entry{Import: []*group{g}}).encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		n, env := NewNode(nil, 0), Env{Settings: messages.DefaultSettings(), Now: start}
		n.Lead(true, env)
		n.Apply(data, env)
		if saved, err := n.Snapshot(); err == nil {
			require.NoError(t, NewNode(nil, 0).Restore(saved))
		} else {
			require.False(t, n.Serves())
		}
	})
}
