package election

import (
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// ledger tracks which messages no broker may cut from its log.
type ledger struct {
	lastMessage  int
	acknowledged map[int]bool
	// mayLose has the groups in which an operator has allowed a loss that may still happen.
	mayLose map[string]bool
	// latestEpoch has each group's highest epoch, including those that a controller has since lost.
	latestEpoch map[string]int32
}

func newLedger() ledger {
	return ledger{acknowledged: map[int]bool{}, mayLose: map[string]bool{}, latestEpoch: map[string]int32{}}
}

func (l *ledger) newMessage() int {
	l.lastMessage++
	return l.lastMessage
}

func (w *world) requireMayBeCut(b *simulatedBroker, cut []record) {
	for _, r := range cut {
		switch {
		case !w.ledger.acknowledged[r.id]:
			w.counts["cuts of messages that nobody had acknowledged"]++
		case w.ledger.mayLose[b.Group] || w.settings.EnableElectUncleanMaster:
			w.counts["cuts that an operator allowed"]++
		default:
			require.Fail(w.t, "an acknowledged message is cut", "%s cuts %+v after %v", b.Addr, r, w.now.Sub(start))
		}
	}
}

// exemptUndetectableLosses stops protecting the messages whose loss no controller could detect. If a
// winner's own disk has dropped a message, only the heartbeat of a live member that has it shows that.
func (w *world) exemptUndetectableLosses(leader *simulatedNode, p Proposal) {
	e, err := codec.Decode[entry](p.Data)
	require.NoError(w.t, err)
	if e.Election == nil || e.Election.Master == 0 {
		return
	}
	winner := w.broker(e.Group, e.Election.Master)
	for id := range winner.lost {
		isDetectable := slices.ContainsFunc(w.membersOf(e.Group), func(b *simulatedBroker) bool {
			heard, position := leader.presence(b.Broker), b.find(id)
			return position >= 0 && heard.isHeard() && int64(position) < heard.log.end.offset
		})
		if w.ledger.acknowledged[id] && !isDetectable && winner.find(id) < 0 {
			w.counts["messages dropped by a disk unnoticed"]++
			delete(w.ledger.acknowledged, id)
		}
	}
}

func (b *simulatedBroker) find(message int) int {
	return slices.IndexFunc(b.log, func(r record) bool { return r.id == message })
}

// disturbState takes a backup, loses the controller's state, or has an operator force a rebuild without
// waiting for all members.
func (w *world) disturbState() {
	if slices.ContainsFunc(w.brokers, func(b *simulatedBroker) bool { return !b.hasID }) {
		return // To an empty controller, a new broker is the start of a new group.
	}
	switch w.random.IntN(12) {
	case 0:
		if len(w.backup) > 0 {
			w.counts["imports"]++
			w.replaceController(nil, w.backup)
		}
	case 1:
		w.counts["recoveries"]++
		survived := w.log[:len(w.log)-w.random.IntN(1+min(len(w.log), 12))]
		w.replaceController(append(slices.Clone(survived), RecoveryEntry()), nil)
	case 2:
		w.counts["total losses"]++
		w.replaceController(nil, nil)
	case 3:
		name := simulatedGroups[w.random.IntN(len(simulatedGroups))]
		if w.leader != nil && w.leader.whyUntrusted(name) != "" {
			w.ledger.mayLose[name] = true
			w.command(&messages.RebuildGroup{Group: name, Unclean: true})
		}
	default:
		w.backup = nil
		for _, g := range w.reference.sortedGroups() {
			w.backup = append(w.backup, *w.reference.describe(g))
		}
	}
}

func (w *world) replaceController(log [][]byte, seed []messages.SyncState) {
	w.note("a new controller has %d entries and %d groups to import", len(log), len(seed))
	w.forgetUnwrittenEpochs()
	w.later, w.leader, w.seed = nil, nil, seed
	w.log, w.reference = log, NewNode(nil, 0)
	for _, data := range log {
		w.reference.Apply(data, w.env(0))
	}
	w.nodes = []*simulatedNode{w.newNode(), w.newNode(), w.newNode()}
	w.setLeader(w.nodes[0])
}

// forgetUnwrittenEpochs allows the new controller to repeat an epoch that is in no log,
// since nothing can tell it of one.
func (w *world) forgetUnwrittenEpochs() {
	maps.DeleteFunc(w.masters, func(e groupEpoch, _ int64) bool {
		hasReachedEpoch := func(b *simulatedBroker) bool { return b.heartbeat().Epoch >= e.epoch }
		return !slices.ContainsFunc(w.membersOf(e.group), hasReachedEpoch)
	})
}

func (w *world) command(request messages.Request) {
	w.note("the operator sends %T %+v", request, request)
	n := w.leader
	w.onNode(n, 0, func(env Env) Outcome {
		n.lastTicket++
		n.replies[n.lastTicket] = func(messages.Reply) {}
		if r, isRebuild := request.(*messages.RebuildGroup); isRebuild {
			env.Registered = w.registeredMaster(r.Group)
			n.replies[n.lastTicket] = func(reply messages.Reply) {
				refusal, isRefusal := reply.(*messages.Error)
				w.refusedAsUnclean[r.Group] = isRefusal && strings.Contains(refusal.Cause, "--yes --unclean")
			}
		}
		return n.Submit(n.lastTicket, request, env)
	})
}

// followAdvice does what the controller's status tells an operator to do, once the faults have ended. A
// rebuild that hears every member must lose no message.
func (w *world) followAdvice() {
	for _, name := range simulatedGroups {
		state := w.leader.diagnose(name, Surroundings{Settings: w.settings, Routes: &routing.View{}})
		rebuild := &messages.RebuildGroup{Group: name, Registered: w.runningMaster(name)}
		ignoresMaster := func(b *simulatedBroker) bool {
			return b.epoch != state.MasterEpoch || b.masterID != state.MasterID
		}
		switch {
		case w.refusedAsUnclean[name]:
			w.counts["unclean rebuilds"]++
			w.ledger.mayLose[name] = true
			rebuild.Unclean = true
			w.command(rebuild)
		case state.Stale != "" || state.Unconfirmed || len(state.NonMembers) > 0:
			w.counts["rebuilds with every member"]++
			w.command(rebuild)
		case state.MasterID != 0 && slices.ContainsFunc(w.membersOf(name), ignoresMaster):
			w.counts["rebuilds for an epoch that was in no log"]++
			w.command(rebuild)
		case state.MasterID == 0:
			require.Contains(w.t, state.Obstacle, "elect --unclean")
			w.counts["unclean elections"]++
			w.ledger.mayLose[name] = true
			longest := slices.MinFunc(w.leader.heardMembers(w.leader.groups.Get(name)), byRank)
			w.command(&messages.DesignateMaster{Group: name, ID: longest.ID, Unclean: true})
		}
	}
}
