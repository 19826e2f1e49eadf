package election

import (
	"cmp"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const heartbeatTimeout = 4 * time.Second

var simulatedGroups = []string{"g", "h"}

// phase is how far a broker has come with its start.
type phase int

const (
	unregistered phase = iota
	registered         // It sends heartbeats, and asks for elections until it is told of a master.
	running
)

// simulatedBroker behaves like RocketMQ's broker with allAckInSyncStateSet.
type simulatedBroker struct {
	Broker
	isCut         [3]bool
	lastHeartbeat [3]time.Time
	pausedUntil   time.Time
	killedAt      time.Time

	// These are on its disk.
	hasID bool
	log   []record
	lost  map[int]bool // Its disk has dropped these messages.

	process
}

// process is what a broker forgets when it restarts.
type process struct {
	channel  routing.Channel // It is zero while the broker is down.
	phase    phase
	epoch    int32 // This is the last epoch in which the broker took a role.
	masterID int64
	setEpoch int32
	set      []int64 // It includes the slaves that the broker has asked to add.
	acked    int     // The broker has acknowledged this many records of its log.
}

// setPresence is a message or, with the id 0, the start of an epoch.
type record struct {
	epoch int32
	id    int
}

func (b *simulatedBroker) isMaster() bool { return b.channel != 0 && b.masterID == b.ID }

func (b *simulatedBroker) follows(master *simulatedBroker) bool {
	return b.channel != 0 && master.isMaster() && b.masterID == master.ID && b.epoch <= master.epoch
}

func (w *world) broker(group string, id int64) *simulatedBroker {
	i := slices.IndexFunc(w.brokers, func(b *simulatedBroker) bool { return b.Group == group && b.ID == id })
	return w.brokers[i]
}

func (w *world) membersOf(group string) []*simulatedBroker {
	return slices.DeleteFunc(slices.Clone(w.brokers), func(b *simulatedBroker) bool { return b.Group != group })
}

func (w *world) kill(b *simulatedBroker) {
	for i, n := range w.nodes {
		if channel := b.channel; channel != 0 && !b.isCut[i] {
			w.after(tick, func() { w.onNode(n, channel, n.Disconnect) })
		}
	}
	w.note("%s is killed", b.Addr)
	b.process, b.killedAt = process{}, w.now
}

// boot starts a broker. One that has been down for long enough may have lost the end of its log, as in a
// power cut.
func (w *world) boot(b *simulatedBroker) {
	if b.channel == 0 && w.now.Sub(b.killedAt) > heartbeatTimeout && len(b.log) > 0 && w.random.IntN(2) == 0 {
		w.counts["shortened logs"]++
		kept := max(0, len(b.log)-1-w.random.IntN(20))
		for _, r := range b.log[kept:] {
			b.lost[r.id] = true
		}
		b.log = b.log[:kept]
		if g := w.reference.groups.Get(b.Group); g == nil || g.Unconfirmed {
			w.forgetUnwrittenEpochs()
		}
	}
	w.note("%s boots with %d records", b.Addr, len(b.log))
	w.lastChannel++
	b.process = process{channel: w.lastChannel}
}

func (w *world) registeredMaster(group string) messages.RegisteredMaster {
	if !w.hasNameServer {
		return messages.RegisteredMaster{}
	}
	return w.runningMaster(group)
}

// runningMaster prefers the later epoch, as a name server does.
func (w *world) runningMaster(group string) (master messages.RegisteredMaster) {
	for _, b := range w.membersOf(group) {
		if b.isMaster() && int64(b.epoch) > master.Epoch {
			master = messages.RegisteredMaster{Addr: b.Addr, Epoch: int64(b.epoch)}
		}
	}
	return master
}

func (w *world) takeRole(b *simulatedBroker, g *messages.SyncState) {
	if g.MasterID == 0 {
		return
	}
	key := groupEpoch{b.Group, g.MasterEpoch}
	// A backup may be from before a rebuild that has used its epoch again. A broker that is further ignores it.
	if isIgnoredBackup := g.Unconfirmed && g.MasterEpoch < b.epoch; !isIgnoredBackup {
		require.Equal(w.t, cmp.Or(w.masters[key], g.MasterID), g.MasterID, "two masters in the epoch %d", g.MasterEpoch)
		w.masters[key] = g.MasterID
	}
	b.phase = running
	if g.MasterEpoch > b.epoch {
		w.note("%s follows %d in epoch %d, with %d records", b.Addr, g.MasterID, g.MasterEpoch, len(b.log))
		b.epoch, b.masterID, b.acked = g.MasterEpoch, g.MasterID, len(b.log)
		// RocketMQ notes no epoch after one without messages, and so reports the earlier one.
		if b.isMaster() && (len(b.log) == 0 || b.log[len(b.log)-1].id != 0) {
			b.log = append(b.log, record{epoch: b.epoch})
		}
	}
	if g.MasterEpoch == b.epoch && b.isMaster() {
		b.adoptSet(g)
	}
}

func (b *simulatedBroker) adoptSet(g *messages.SyncState) {
	if g.SetEpoch > b.setEpoch {
		b.set, b.setEpoch = slices.Clone(g.Set), g.SetEpoch
	}
}

func (b *simulatedBroker) heartbeat() *messages.ControllerHeartbeat {
	r := &messages.ControllerHeartbeat{
		Cluster: b.Cluster, Group: b.Group, Addr: b.Addr, ID: b.ID, Epoch: -1, Timeout: heartbeatTimeout,
	}
	if len(b.log) > 0 {
		r.Epoch, r.MaxOffset = b.log[len(b.log)-1].epoch, int64(len(b.log))
	}
	return r
}

// runBroker does what a broker does each second. It asks every node that believes it is the leader.
func (w *world) runBroker(b *simulatedBroker) {
	for i, n := range w.nodes {
		if b.phase >= registered {
			w.ask(b, i, b.heartbeat(), func(messages.Reply) {})
		}
		switch {
		case !n.serves:
		case !b.hasID:
			claim := &messages.ClaimID{Cluster: b.Cluster, Group: b.Group, ID: b.ID, CheckCode: b.Addr + ";0"}
			w.ask(b, i, claim, func(reply messages.Reply) {
				_, isGranted := reply.(*messages.SyncState)
				b.hasID = b.hasID || isGranted
			})
		case b.phase == unregistered:
			w.register(b, i)
		case b.phase == registered:
			w.askForElection(b, i, &messages.ElectMaster{Group: b.Group, ID: b.ID})
		default:
			w.ask(b, i, &messages.GetSyncState{Group: b.Group}, func(reply messages.Reply) { w.sync(b, i, reply) })
		}
	}
}

func (w *world) register(b *simulatedBroker, node int) {
	request := &messages.RegisterID{Cluster: b.Cluster, Group: b.Group, ID: b.ID, Addr: b.Addr}
	w.ask(b, node, request, func(reply messages.Reply) {
		if g, ok := reply.(*messages.SyncState); ok {
			b.phase = max(b.phase, registered)
			w.takeRole(b, g)
		}
	})
}

func (w *world) askForElection(b *simulatedBroker, node int, request messages.Request) {
	w.ask(b, node, request, func(reply messages.Reply) {
		if elected, ok := reply.(*messages.Elected); ok {
			w.takeRole(b, &elected.Group)
		}
	})
}

func (w *world) sync(b *simulatedBroker, node int, reply messages.Reply) {
	if refusal, ok := reply.(*messages.Error); ok && refusal.Code == messages.ErrUnknownGroup {
		w.register(b, node)
	}
	g, ok := reply.(*messages.SyncState)
	if !ok {
		return
	}
	w.takeRole(b, g)
	switch {
	case g.MasterID == 0 && g.MasterEpoch > b.epoch:
		w.askForElection(b, node, &messages.ElectMaster{Group: b.Group, ID: b.ID})
	case w.chance(2):
		w.askForElection(b, node, &messages.DesignateMaster{Group: b.Group, ID: b.ID})
	case b.isMaster():
		w.reportSet(b, node)
	}
}

func (w *world) reportSet(master *simulatedBroker, node int) {
	alter := &messages.AlterSyncSet{
		Group: master.Group, MasterID: master.ID, MasterEpoch: master.epoch, SetEpoch: master.setEpoch,
	}
	for _, b := range w.membersOf(master.Group) {
		if b.follows(master) && b.epoch == master.epoch && commonLength(b.log, master.log) >= master.acked {
			alter.Set = append(alter.Set, b.ID)
		}
	}
	master.set = sortedSet(slices.Concat(master.set, alter.Set))
	w.ask(master, node, alter, func(reply messages.Reply) {
		if g, ok := reply.(*messages.SyncState); ok {
			master.adoptSet(g)
		}
	})
}

func commonLength(a, b []record) int {
	length := min(len(a), len(b))
	for length > 0 && a[length-1] != b[length-1] { // Equal records have equal logs before them.
		length--
	}
	return length
}

// carryMessages is one tick of a broker's traffic.
func (w *world) carryMessages(b *simulatedBroker) {
	if b.masterID == 0 || w.now.Before(b.pausedUntil) {
		return
	}
	master := w.broker(b.Group, b.masterID)
	switch {
	case b.isMaster():
		if !w.isQuiet && w.random.IntN(4) == 0 {
			b.log = append(b.log, record{b.log[len(b.log)-1].epoch, w.ledger.newMessage()})
		}
		w.acknowledge(b)
	case b.follows(master) && !w.now.Before(master.pausedUntil) && !w.chance(30):
		common := commonLength(b.log, master.log)
		w.requireMayBeCut(b, b.log[common:])
		b.log = append(b.log[:common], master.log[common:]...)
	}
}

func (w *world) acknowledge(master *simulatedBroker) {
	end := len(master.log)
	for _, id := range master.set {
		b := w.broker(master.Group, id)
		if !b.follows(master) {
			return
		}
		end = min(end, commonLength(b.log, master.log))
	}
	// No controller can stop a deposed master from acknowledging messages if that has no slave to wait for,
	// or if the controller has lost the election that deposed it. Those messages are not protected.
	stored := w.reference.groups.Get(master.Group)
	isForgotten := stored != nil && stored.Unconfirmed
	isUnfenced := master.epoch < w.ledger.latestEpoch[master.Group] && (len(master.set) < 2 || isForgotten)
	for ; master.acked < end; master.acked++ {
		if id := master.log[master.acked].id; id != 0 && !isUnfenced {
			w.ledger.acknowledged[id] = true
			w.counts["acknowledged messages"]++
		}
	}
}
