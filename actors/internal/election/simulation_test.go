package election

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

var simulations = flag.Int("simulations", 40, "how many seeds TestSimulation tries")

const tick = 100 * time.Millisecond

// world is three nodes and two groups of brokers. One shared log stands in for Raft. It commits the
// leader's proposals late or never, and each node applies them late.
type world struct {
	t         *testing.T
	random    *rand.Rand
	now       time.Time
	settings  *messages.Settings
	hasFaults bool
	isQuiet   bool // No messages are sent.

	log       [][]byte
	reference *Node // This node has applied the whole log.
	nodes     []*simulatedNode
	leader    *simulatedNode // It is nil while Raft has no majority.
	brokers   []*simulatedBroker

	later       []event
	lastChannel routing.Channel
	masters     map[groupEpoch]int64 // These are the masters that brokers have been told of.

	hasNameServer    bool                 // The brokers register with the nodes' own name servers.
	backup           []messages.SyncState // This is the latest export.
	seed             []messages.SyncState // This is the content of controllerImportFile.
	ledger           ledger
	refusedAsUnclean map[string]bool // A group is true if its last rebuild was told to add --unclean.
	history          []string
	counts           map[string]int // It counts each kind of event, over all seeds.
}

type groupEpoch struct {
	group string
	epoch int32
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

func (w *world) env(channel routing.Channel) Env {
	return Env{Settings: w.settings, Now: w.now, Channel: channel, HasOtherNodes: true}
}

// note adds to the history that a failing seed prints.
func (w *world) note(format string, args ...any) {
	w.history = append(w.history, fmt.Sprint(w.now.Sub(start), " ", fmt.Sprintf(format, args...)))
}

func (w *world) chance(percent int) bool { return w.hasFaults && w.random.IntN(100) < percent }

func (w *world) after(most time.Duration, do func()) {
	w.later = append(w.later, event{w.now.Add(time.Duration(w.random.Int64N(int64(most)))), do})
}

// send delivers a message after a delay. While there are faults, it may lose or repeat the message.
func (w *world) send(deliver func()) {
	if w.chance(5) {
		w.after(4*time.Second, deliver)
	}
	if !w.chance(10) {
		w.after(2*tick, deliver)
	}
}

// onNode gives a node an input. It drops the input if the node has restarted, and delays it while the
// node is paused.
func (w *world) onNode(n *simulatedNode, channel routing.Channel, input func(Env) Outcome) {
	switch {
	case !slices.Contains(w.nodes, n):
	case w.now.Before(n.pausedUntil):
		w.after(tick, func() { w.onNode(n, channel, input) })
	default:
		w.handle(n, input(w.env(channel)))
	}
}

// handle does what the ControllerActor does with an outcome.
func (w *world) handle(n *simulatedNode, o Outcome) {
	n.Freeze()
	for _, a := range o.Answers {
		reply, isAwaited := n.replies[a.Ticket]
		require.True(w.t, isAwaited, "a second answer")
		delete(n.replies, a.Ticket)
		w.send(func() { reply(a.Reply) })
	}
	for _, p := range o.Proposals {
		w.exemptUndetectableLosses(n, p)
		isLost, isLate := w.chance(10) || w.leader != n, w.chance(10)
		if isLost || isLate {
			fail := func(env Env) Outcome { return n.Fail(p, "no majority", env) }
			w.after(2*time.Second, func() { w.onNode(n, 0, fail) })
		}
		delay := tick
		if isLate {
			delay = 5 * time.Second
		}
		if !isLost {
			w.after(delay, func() { w.commit(p.Data) })
		}
	}
	for _, alarm := range o.Alarms {
		wake := func(env Env) Outcome { return n.Wake(alarm.Group, env) }
		w.later = append(w.later, event{alarm.At, func() { w.onNode(n, 0, wake) }})
	}
	for _, master := range o.Inquiries {
		w.inquire(n, master)
	}
	for _, notice := range o.Notices {
		b := w.broker(notice.Group.Name, notice.To.ID)
		channel := b.channel
		require.True(w.t, n.presence(b.Broker).isHeard(), "a notice goes to a broker that is not heard")
		w.send(func() {
			if b.channel == channel && b.phase >= registered {
				w.takeRole(b, &notice.Group)
				w.onNode(n, 0, func(env Env) Outcome { return n.Told(notice, messages.NoticeObeyed, env) })
			}
		})
	}
}

// inquire gives a leader the replies of the other nodes, apart from those that are paused or lost.
func (w *world) inquire(leader *simulatedNode, master Broker) {
	var replies []*messages.Heard
	for i, n := range w.nodes {
		if n != leader && !w.now.Before(n.pausedUntil) && !w.chance(10) {
			replies = append(replies, &messages.Heard{Node: fmt.Sprint(i), Brokers: n.Heard(master.Group, w.now)})
		}
	}
	input := func(env Env) Outcome { return leader.Inquired(master, replies, env) }
	w.after(tick, func() { w.onNode(leader, 0, input) })
}

// commit appends an entry to the log, and checks each change that it makes to a group.
func (w *world) commit(data []byte) {
	before := w.reference.Freeze()
	w.log = append(w.log, data)
	w.reference.Apply(data, w.env(0))
	for name, g := range w.reference.groups.All() {
		old := before.groups.Get(name)
		w.ledger.latestEpoch[name] = max(w.ledger.latestEpoch[name], g.MasterEpoch)
		if g != old {
			w.note("%s is stored as %+v", name, *g)
		}
		if old == nil {
			continue
		}
		require.GreaterOrEqual(w.t, g.MasterEpoch, old.MasterEpoch)
		require.GreaterOrEqual(w.t, g.SetEpoch, old.SetEpoch)
		require.True(w.t, slices.Equal(g.Set, old.Set) || g.SetEpoch > old.SetEpoch, "another set in the same epoch")
		switch {
		case g.Unconfirmed:
			require.Equal(w.t, old.MasterEpoch, g.MasterEpoch, "a new epoch in an unconfirmed group")
			require.Contains(w.t, []int64{0, old.Master}, g.Master, "an election in an unconfirmed group")
		case old.Unconfirmed && g.MasterEpoch == old.MasterEpoch:
			w.counts["groups confirmed as they were"]++
			require.Equal(w.t, old.Master, g.Master)
		case g.MasterEpoch >= old.MasterEpoch+epochJump:
			w.counts["elections by the longest log"]++
		case g.Master != old.Master:
			w.counts["ordinary elections"]++
			require.Greater(w.t, g.MasterEpoch, old.MasterEpoch)
			mayBeUnclean := old.MasterEpoch == 0 || w.settings.EnableElectUncleanMaster || w.ledger.mayLose[name]
			require.True(w.t, g.Master == 0 || old.isInSet(g.Master) || mayBeUnclean, "a master from outside the set")
		}
	}
}

func (w *world) ask(b *simulatedBroker, to int, request messages.Request, then func(messages.Reply)) {
	n, channel, sent := w.nodes[to], b.channel, w.now
	if b.isCut[to] {
		return
	}
	w.send(func() {
		w.onNode(n, channel, func(env Env) Outcome {
			if channel != b.channel { // Nothing follows a connection's close.
				return Outcome{}
			}
			if heartbeat, ok := request.(*messages.ControllerHeartbeat); ok {
				if sent.Before(b.lastHeartbeat[to]) { // One connection keeps them in order.
					return Outcome{}
				}
				b.lastHeartbeat[to], env.Registered = sent, w.registeredMaster(heartbeat.Group)
			}
			n.lastTicket++
			n.replies[n.lastTicket] = func(reply messages.Reply) {
				if channel == b.channel {
					then(reply)
				}
			}
			if declaration, _ := messages.DeclarationOf(request); !declaration.NeedsOwner() {
				return Outcome{Answers: []Answer{{Ticket: n.lastTicket, Reply: n.Answer(request)}}}
			}
			return n.Submit(n.lastTicket, request, env)
		})
	})
}

func (w *world) newNode() *simulatedNode {
	return &simulatedNode{Node: NewNode(w.seed, w.random.Uint64()), replies: map[Ticket]func(messages.Reply){}}
}

func (w *world) catchUp(n *simulatedNode) {
	for ; n.applied < len(w.log); n.applied++ {
		w.handle(n, n.Apply(w.log[n.applied], w.env(0)))
	}
}

// setLeader gives Raft another leader, or none. The old one notices late.
func (w *world) setLeader(next *simulatedNode) {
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
	w.leader = next
	if next != nil {
		next.pausedUntil = w.now
		w.catchUp(next)
		w.handle(next, next.Lead(true, w.env(0)))
	}
}

func (w *world) disturb() {
	b, i := w.brokers[w.random.IntN(len(w.brokers))], w.random.IntN(len(w.nodes))
	pause := time.Duration(w.random.IntN(8000)) * time.Millisecond
	switch w.random.IntN(11) {
	case 9:
		w.isQuiet = !w.isQuiet
	case 0, 1:
		w.kill(b)
	case 2, 3:
		w.boot(b)
	case 8:
		w.disturbState()
	case 4:
		b.pausedUntil = w.now.Add(pause)
	case 5:
		b.isCut[i] = !b.isCut[i] && w.chance(50)
	case 6:
		w.nodes[i].pausedUntil = w.now.Add(pause)
	case 7:
		w.setLeader(append(w.nodes, nil)[w.random.IntN(4)])
	default:
		old := w.nodes[i]
		w.nodes[i] = w.newNode()
		if w.chance(50) { // Otherwise the node has lost its disk.
			saved, err := old.Snapshot()
			require.NoError(w.t, err)
			require.NoError(w.t, w.nodes[i].Restore(saved))
			w.nodes[i].applied = old.applied
		}
		if old == w.leader {
			w.setLeader(w.nodes[w.random.IntN(len(w.nodes))])
		}
	}
}

func (w *world) run(length time.Duration) {
	for step := range length / tick {
		w.now = w.now.Add(tick)
		if w.chance(6) {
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
				w.runBroker(b)
			}
			w.carryMessages(b)
		}
		for _, n := range w.nodes {
			if !w.now.Before(n.pausedUntil) && !w.chance(30) {
				w.runNode(n)
			}
		}
	}
}

func (w *world) runNode(n *simulatedNode) {
	w.catchUp(n)
	for _, channel := range slices.Sorted(n.onChannel.Keys()) {
		for _, b := range n.BrokersOn(channel) {
			w.handle(n, n.Expire(b, w.env(channel)))
		}
	}
}

// requireSettled checks that all nodes agree and every broker follows its group's master. Call endFaults
// first.
func (w *world) requireSettled() {
	want, err := w.reference.Snapshot()
	require.NoError(w.t, err)
	require.NoError(w.t, NewNode(nil, 0).Restore(want))
	for _, n := range w.nodes {
		require.Equal(w.t, w.reference.sortedGroups(), n.sortedGroups())
		require.Empty(w.t, n.queues)
	}
	for _, b := range w.brokers {
		g := w.reference.groups.Get(b.Group)
		require.Empty(w.t, w.leader.whyUntrusted(b.Group))
		require.NotZero(w.t, g.Master, "%s has no master", g.Name)
		require.Equal(w.t, g.MasterEpoch, b.epoch)
		require.Equal(w.t, g.Master, b.masterID)
	}
	clear(w.ledger.mayLose) // Every slave has cut what it must.
}

func newWorld(t *testing.T, seed int, counts map[string]int) *world {
	w := &world{
		t: t, random: rand.New(rand.NewPCG(uint64(seed), 14)), now: start, settings: messages.DefaultSettings(),
		reference: NewNode(nil, 0), masters: map[groupEpoch]int64{}, ledger: newLedger(), counts: counts,
		hasNameServer: seed%3 > 0, refusedAsUnclean: map[string]bool{},
	}
	w.settings.EnableElectUncleanMaster = seed%8 == 0
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(strings.Join(w.history, "\n"))
		}
	})
	w.nodes = []*simulatedNode{w.newNode(), w.newNode(), w.newNode()}
	for i := range 6 {
		name, id := simulatedGroups[i/3], int64(1+i%3)
		b := Broker{"c", name, id, fmt.Sprint(name, "-", id)}
		w.brokers = append(w.brokers, &simulatedBroker{Broker: b, lost: map[int]bool{}})
		w.boot(w.brokers[i])
	}
	w.setLeader(w.nodes[0])
	return w
}

// endFaults ends all faults, and lets an operator do what the controller's status asks for.
func (w *world) endFaults() {
	w.hasFaults, w.isQuiet = false, false
	for _, b := range w.brokers {
		b.isCut = [3]bool{}
		if b.channel == 0 {
			w.boot(b)
		}
	}
	if w.leader == nil {
		w.setLeader(w.nodes[0])
	}
	for range 3 {
		w.run(25 * time.Second)
		w.followAdvice()
	}
	w.run(15*time.Second + tick*time.Duration(w.random.IntN(10)))
}

func TestSimulation(t *testing.T) {
	counts := map[string]int{}
	seeds := *simulations
	if testing.Short() {
		seeds = max(1, seeds/3)
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			counts["seeds"]++
			w := newWorld(t, seed, counts)
			for range 3 {
				w.hasFaults = true
				w.run(time.Minute)
				w.endFaults()
				w.requireSettled()
			}
		})
	}
	t.Log(counts)
	if counts["seeds"] < seeds { // With -run on a single seed, the totals mean nothing.
		return
	}
	require.Greater(t, counts["ordinary elections"], 3*seeds)
	for _, kind := range []string{
		"imports", "recoveries", "total losses", "shortened logs", "groups confirmed as they were",
		"elections by the longest log", "rebuilds with every member",
		"cuts of messages that nobody had acknowledged", "acknowledged messages",
	} {
		require.Positive(t, counts[kind], kind)
	}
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
