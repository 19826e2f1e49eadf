package election

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// View is a node's state at one moment. Anyone may read it.
type View struct {
	epoch cow.Epoch

	// What the log has come to.
	revision    uint64 // It counts the entries that took effect.
	groups      cow.Map[string, *group]
	memberCount int
	elections   []election // Newest first.
	totals      map[messages.ElectionReason]uint64
	stuck       error

	presences     cow.Map[string, cow.Map[Broker, *presence]] // By group.
	presenceCount int
	onChannel     cow.Map[routing.Channel, cow.Set[Broker]] // The live ones.
	serves        bool

	importFile map[string]messages.SyncState // By group. It never changes.
}

// Serves reports whether the node is the leader, and answers as such.
func (v *View) Serves() bool { return v.serves }

// Stuck returns why the node no longer follows the log, or nil.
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
		Set: append([]int64{}, g.Set...), SetEpoch: g.SetEpoch,
	}
	for _, m := range g.Members {
		state.Members = append(state.Members, messages.SyncMember{ID: m.ID, Addr: m.Addr, Alive: v.presenceOf(g, m.ID).isAlive()})
	}
	return state
}

// Answer is for the reads that only the leader serves.
func (v *View) Answer(request messages.Request) messages.Reply {
	if !v.serves {
		return notLeader()
	}
	switch r := request.(type) {
	case *messages.GetNextID:
		if refusal := v.blocked(r.Group); refusal != nil {
			return refusal
		}
		return &messages.SyncState{Name: r.Group, Cluster: r.Cluster, NextID: cmp.Or(v.groups.Get(r.Group), &group{NextID: 1}).NextID}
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
	return owner.Unhandled(request)
}

// Report adds the groups and the elections to a status that has its leader.
func (v *View) Report(status *messages.ControllerStatus, settings *messages.Settings) {
	status.Groups, status.Elections, status.Totals = []messages.SyncState{}, []messages.Election{}, map[messages.ElectionReason]uint64{}
	names := slices.AppendSeq(slices.Collect(v.groups.Keys()), v.presences.Keys())
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		g := v.groups.Get(name)
		state := v.describe(cmp.Or(g, &group{Name: name}))
		if state.Stale = v.staleness(name); g == nil && state.Stale == "" {
			continue
		}
		state.Obstacle = cmp.Or(obstacleToAll(status), state.FindObstacle(settings.EnableElectUncleanMaster))
		status.Groups = append(status.Groups, *state)
	}
	for _, e := range v.elections {
		status.Elections = append(status.Elections, e.show())
	}
	for _, reason := range []messages.ElectionReason{
		messages.ElectionFirst, messages.ElectionTimeout, messages.ElectionDisconnected, messages.ElectionRestarted,
		messages.ElectionVacant, messages.ElectionRequested, messages.ElectionDesignated,
	} {
		status.Totals[reason] = v.totals[reason]
	}
}

func obstacleToAll(status *messages.ControllerStatus) string {
	switch {
	case status.Leader.ID == "":
		return "the controller has no leader"
	case len(status.Absent) > 0 && 2*len(status.Absent) >= len(status.Nodes):
		return "no majority of the controller's nodes can store an election"
	}
	return ""
}
