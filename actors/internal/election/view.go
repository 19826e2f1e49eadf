package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// View is a node's state at one moment. It is immutable, so any number of goroutines may read it.
type View struct {
	epoch cow.Epoch

	// These fields are the result of applying Raft's log.
	revision    uint64 // It counts the entries that took effect.
	groups      cow.Map[string, *group]
	memberCount int
	elections   []election // The newest comes first.
	totals      map[messages.ElectionReason]uint64
	stuck       error

	// These fields are the node's own knowledge.
	presences     cow.Map[string, cow.Map[Broker, *presence]] // The key is a group.
	presenceCount int
	onChannel     cow.Map[routing.Channel, cow.Set[Broker]] // It has only the brokers that are alive.
	serves        bool

	// importFile has the groups of controllerImportFile by name. It never changes.
	importFile map[string]messages.SyncState
}

// Serves reports whether the node is the leader and is ready to answer requests.
func (v *View) Serves() bool { return v.serves }

// AsFollower returns the same state, of a node that does not lead.
func (v *View) AsFollower() *View {
	follower := *v
	follower.serves = false
	return &follower
}

// Stuck returns why the node has stopped applying the log, or nil if it has not.
func (v *View) Stuck() error { return v.stuck }

func (v *View) sortedGroups() (groups []*group) {
	for _, name := range slices.Sorted(v.groups.Keys()) {
		groups = append(groups, v.groups.Get(name))
	}
	return groups
}

func (v *View) describe(g *group) *messages.SyncState {
	state := &messages.SyncState{
		Name: g.Name, Cluster: g.Cluster, NextID: g.NextID, MasterID: g.Master, MasterEpoch: g.MasterEpoch,
		Set: append([]int64{}, g.Set...), SetEpoch: g.SetEpoch, Unconfirmed: g.Unconfirmed,
	}
	for _, m := range g.Members {
		isAlive := v.presenceOf(g, m.ID).isAlive()
		state.Members = append(state.Members, messages.SyncMember{ID: m.ID, Addr: m.Addr, Alive: isAlive})
	}
	return state
}

// Answer replies to a read. A node that does not serve as the leader refuses it.
func (v *View) Answer(request messages.Request) messages.Reply {
	if !v.serves {
		return NotLeader()
	}
	switch r := request.(type) {
	case *messages.GetNextID:
		if refusal := v.checkUsable(r.Group); refusal != nil {
			return refusal
		}
		g := cmp.Or(v.groups.Get(r.Group), &group{NextID: 1})
		return &messages.SyncState{Name: r.Group, Cluster: r.Cluster, NextID: g.NextID}
	case *messages.GetSyncState:
		if g := v.groups.Get(r.Group); g != nil {
			return v.describe(g)
		}
		return messages.ErrUnknownGroup.With(unknownGroup(r.Group))
	case *messages.ListSyncStates:
		names, reply := slices.Values(r.Groups), &messages.SyncStates{}
		if len(r.Groups) == 0 {
			names = v.groups.Keys()
		}
		for _, name := range slices.Compact(slices.Sorted(names)) {
			if g := v.groups.Get(name); g != nil {
				reply.Groups = append(reply.Groups, *v.describe(g))
			}
		}
		return reply
	}
	return kit.Unhandled(request)
}

// Surroundings is what a report needs to know from outside this node's state.
type Surroundings struct {
	Settings *messages.Settings
	// Routes are those of the name server that this node runs in.
	Routes *routing.View
	// Nodes has what each node that has answered hears, this one included.
	Nodes []*messages.Heard
	Now   time.Time
}

// Report adds the groups and the elections to status. The caller must fill in its leader and nodes
// first, because they can be an obstacle for every group.
func (v *View) Report(status *messages.ControllerStatus, around Surroundings) {
	status.Groups = []messages.SyncState{}
	status.Elections = []messages.Election{}
	status.Totals = map[messages.ElectionReason]uint64{}
	names := slices.AppendSeq(slices.Collect(v.groups.Keys()), v.presences.Keys())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		state := v.diagnose(name, around)
		state.Obstacle = cmp.Or(obstacleToAll(status), state.Obstacle)
		status.Groups = append(status.Groups, *state)
	}
	for _, e := range v.elections {
		status.Elections = append(status.Elections, e.show())
	}
	for _, reason := range []messages.ElectionReason{
		messages.ElectionFirst, messages.ElectionTimeout, messages.ElectionDisconnected, messages.ElectionRestarted,
		messages.ElectionVacant, messages.ElectionRequested, messages.ElectionDesignated, messages.ElectionRebuilt,
		messages.ElectionStopped,
	} {
		status.Totals[reason] = v.totals[reason]
	}
}

// diagnose describes a group and what is wrong with it. The name may be that of a group which brokers
// have reported and the controller does not know.
func (v *View) diagnose(name string, around Surroundings) *messages.SyncState {
	g := v.groups.Get(name)
	state := v.describe(cmp.Or(g, &group{Name: name}))
	state.Stale = v.staleness(name)
	for _, p := range v.presencesIn(name) {
		if !g.has(p.Broker) {
			shown := messages.SyncMember{ID: p.ID, Addr: p.Addr, Alive: p.isAlive()}
			state.NonMembers = append(state.NonMembers, shown)
			state.Cluster = cmp.Or(state.Cluster, p.Cluster)
		}
	}
	var unknownToProxy, partlyHeard string
	if g != nil {
		unknownToProxy = v.markUnknownToProxy(g, state, around.Now)
		partlyHeard = whyPartlyHeard(g, around.Nodes)
		markSoleHearers(state, around.Nodes)
	}
	switch {
	case g == nil:
		state.Stale = cmp.Or(state.Stale, "its brokers are starting, with ids that the controller does not know")
		state.Obstacle = staleAdvice(name, state.Stale) + ", or stop them if the group was decommissioned"
	case g.Unconfirmed:
		state.Awaited = v.compareLogs(g, messages.RegisteredMaster{}).awaited
		state.Obstacle = v.whyUntrusted(name)
	case state.Stale != "":
		state.Obstacle = staleAdvice(name, state.Stale)
	case partlyHeard != "" && g.Master == 0:
		state.Obstacle = "it has no master: " + v.whyNoMaster(g) + "; also, " + partlyHeard
	case partlyHeard != "":
		state.Obstacle = partlyHeard
	case g.Master == 0 && g.MasterEpoch > 0 && len(v.heardMembers(g)) > 0:
		state.Obstacle = "it has no master: " + v.whyNoMaster(g)
	case g.IsMasterAssumed && len(v.heardMembers(g)) > 1:
		state.Obstacle = "no live slave is in sync; if that lasts for a minute, another member may be the master: " +
			nameServerAdvice(name)
	default:
		allowsUnclean := around.Settings.EnableElectUncleanMaster
		state.Obstacle = cmp.Or(unknownToProxy, state.FindObstacle(allowsUnclean), v.whyTopicsWouldFail(g, around))
	}
	return state
}

// whyTopicsWouldFail returns "" unless every live slave of the set is known to lack topics. A slave is in
// sync once it has the messages, but it copies topics on a timer.
func (v *View) whyTopicsWouldFail(g *group, around Surroundings) (cause string) {
	for _, p := range v.heardMembers(g) {
		if p.ID == g.Master || !g.isInSet(p.ID) {
			continue
		}
		lacks := around.Routes.Lacks(routing.BrokerKey{Cluster: g.Cluster, Addr: p.Addr}, around.Settings)
		if lacks.Count == 0 {
			return ""
		}
		cause = fmt.Sprintf("no slave in sync has declared its master's topics, which takes up to a minute; "+
			"the broker %d lacks %v", p.ID, lacks)
	}
	return cause
}

// obstacleToAll returns what keeps the whole controller from holding elections, or "".
func obstacleToAll(status *messages.ControllerStatus) string {
	switch {
	case status.Leader.ID == "":
		return "the controller has no leader"
	case len(status.Absent) > 0 && 2*len(status.Absent) >= len(status.Nodes):
		return "no majority of the controller's nodes can store an election"
	case status.Leader.ID != status.Self:
		return "only the controller's leader can tell, and it has not answered"
	}
	return ""
}
