package messages

import (
	"context"
	"maps"
	"slices"
	"time"
)

// Java's name server has none of these requests.
var fleetRequests = []Declaration{
	read[GetFleet, Fleet](RoleRead, OwnerRoutes).long(),
	read[FindTopics, TopicList](RoleRead, OwnerRoutes).long(),
	read[ExplainRoute, RouteReport](RoleRead, OwnerRoutes),
	read[ExplainGroup, GroupReport](RoleRead, OwnerRoutes).long(),
	command[ForgetGroup, Done](OwnerRoutes),
}

// DrainedNamespace is the KV namespace whose keys are the drained groups. No route
// shows such a group as writable. The values are free text, such as a reason.
const DrainedNamespace = "NAMESRV_DRAINED"

// GetFleet asks for the state of each group (code 21909). The reply is [*Fleet].
type GetFleet struct{ isRequest }

// Fleet answers [GetFleet]. Its lists are sorted by name.
type Fleet struct {
	isReply
	Groups  []GroupState `json:"groups"`
	Drained []string     `json:"drained"` // It also has those without a broker.
	Lost    []LostGroup  `json:"lost"`
	// DrainReasons has the reason of each drain that was given one.
	DrainReasons map[string]string `json:"drainReasons,omitempty"`
	// Unmapped has, for each audience of the addressFile, the addresses that its map lacks.
	Unmapped map[string][]string `json:"unmapped,omitempty"`
	// GroupAddresses has, for each audience, the address that it gives to the master of each group.
	GroupAddresses map[string]map[string]string `json:"groupAddresses,omitempty"`
}

// GroupState is a group, with its brokers' true ids, and what limits it.
type GroupState struct {
	Group
	Drained     bool `json:"drained"`
	WipedTopics int  `json:"wipedTopics"` // It counts those that WipeWritePerm keeps read-only.
	// It counts the brokers that have been silent since a restart, or a peer's loss.
	Unheard  int   `json:"unheard,omitempty"`
	ActingID int64 `json:"actingId,omitempty"` // It is the slave that routes show as the master, if any.
	// MasterLacks has the group's topics that its master had not copied when it was promoted.
	MasterLacks TopicSample `json:"masterLacks,omitzero"`
	// RivalMasters has the addresses of brokers that take id 0 from each other in turn.
	RivalMasters []string `json:"rivalMasters,omitempty"`
	DrainReason  string   `json:"drainReason,omitempty"`
	// Stranded has the group's topics that drains leave with no writable group.
	Stranded TopicSample `json:"stranded,omitzero"`
	// Left is set for a group with no master, if the audit trail has the last master's leaving. For a
	// group that is lost, it is about the last broker.
	Left *Leaving `json:"left,omitempty"`
}

// Leaving says when and why a broker has left the routes.
type Leaving struct {
	Addr   string    `json:"addr"`
	Time   time.Time `json:"time"`
	Reason Reason    `json:"reason"`
}

// GroupStates returns the kinds of problem that [GroupState.States] can have.
func GroupStates() []ProblemKind {
	return []ProblemKind{
		ProblemLost, ProblemNoMaster, ProblemRivalMasters, ProblemLacksTopics, ProblemStranded,
		ProblemDrained, ProblemWiped, ProblemUnheard,
	}
}

// States returns what is wrong with the group, the worst first.
func (g *GroupState) States() []ProblemKind {
	holds := map[ProblemKind]bool{
		ProblemLost:         len(g.Members) == 0 && g.Left != nil,
		ProblemNoMaster:     len(g.Members) > 0 && !g.HasMaster(),
		ProblemRivalMasters: len(g.RivalMasters) > 0,
		ProblemLacksTopics:  g.MasterLacks.Count > 0,
		ProblemStranded:     g.Stranded.Count > 0,
		ProblemDrained:      g.Drained,
		ProblemWiped:        g.WipedTopics > 0,
		ProblemUnheard:      g.Unheard > 0,
	}
	return slices.DeleteFunc(GroupStates(), func(kind ProblemKind) bool { return !holds[kind] })
}

// Texts returns what a search for groups looks at.
func (g *GroupState) Texts() []string {
	texts := []string{g.Name, g.Cluster, g.Zone, g.DrainReason}
	for _, m := range g.Members {
		texts = append(texts, m.Addr)
	}
	if g.Left != nil {
		texts = append(texts, g.Left.Addr)
	}
	return texts
}

// Absent returns the groups that have no broker, and are lost or drained. They are sorted by name.
func (f *Fleet) Absent() []GroupState {
	absent := map[string]GroupState{}
	for _, g := range f.Lost {
		absent[g.Name] = GroupState{Group: Group{Cluster: g.Cluster}, Left: new(g.Leaving)}
	}
	for _, name := range f.Drained {
		g := absent[name]
		g.Drained, g.DrainReason = true, f.DrainReasons[name]
		absent[name] = g
	}
	for _, g := range f.Groups {
		delete(absent, g.Name)
	}
	var groups []GroupState
	for _, name := range slices.Sorted(maps.Keys(absent)) {
		g := absent[name]
		g.Name, g.Members = name, []Member{}
		groups = append(groups, g)
	}
	return groups
}

// HasMaster reports whether the group has a broker with [MasterID].
func (g *Group) HasMaster() bool { return len(g.Members) > 0 && g.Members[0].ID == MasterID }

// LostGroup is a group that has lost its last broker within the last hour. A group is not lost
// if it is drained and that broker has stopped cleanly, or after [ForgetGroup].
type LostGroup struct {
	Name    string `json:"name"`
	Cluster string `json:"cluster"`
	Leaving
}

// FindTopics asks for the topics that meet every condition which is set (code
// 21910). The reply is [*TopicList].
type FindTopics struct {
	isRequest
	Cluster    string `json:"cluster,omitempty"`
	Group      string `json:"group,omitempty"`
	Unwritable bool   `json:"unwritable,omitempty"` // A producer would find no queue, on any group.
	// Stranded keeps those that only drains make unwritable, apart from what brokers make for themselves.
	Stranded bool `json:"stranded,omitempty"`
	// Undrainable keeps the static topics, whose permissions producers ignore.
	Undrainable bool `json:"undrainable,omitempty"`
}

// ExplainRoute is [GetRoute] for people (code 21911). The reply is [*RouteReport],
// or [ErrNoTopic].
type ExplainRoute struct {
	isRequest
	Topic string `json:"topic"`
	Zone  string `json:"zone,omitempty"`
	As    string `json:"as,omitempty"` // It is an audience of the addressFile, which only a port has.
}

// RouteReport answers [ExplainRoute].
type RouteReport struct {
	Route
	Writable bool      `json:"writable"` // A producer can send to at least one group.
	Verdicts []Verdict `json:"verdicts"` // There is one for each of the Queues.
	Unmapped []string  `json:"unmapped,omitempty"`
}

// Verdict is what a producer finds on one group of a route.
type Verdict struct {
	Group    string   `json:"group"`
	Obstacle Obstacle `json:"obstacle,omitempty"` // It is empty if it can send there.
	ActingID int64    `json:"actingId,omitempty"` // It is the true id of a slave that the route shows as the master.
}

// Obstacle is why a producer cannot send to a group.
type Obstacle string

// The obstacles. Of several, the first counts.
const (
	ObstacleNoMaster    Obstacle = "no master"
	ObstacleNotOnMaster Obstacle = "not on the master" // It was promoted before it had copied the topic.
	ObstacleNotInOrder  Obstacle = "not in its order"  // The topic's value in [OrderNamespace] leaves the group out.
	ObstacleDrained     Obstacle = "drained"
	ObstacleWiped       Obstacle = "wiped"
	ObstacleReadOnly    Obstacle = "no write permission" // The broker itself declares that.
	ObstacleNoQueues    Obstacle = "no write queues"
)

// GetFleet sends [GetFleet].
func (api API) GetFleet(ctx context.Context) (*Fleet, error) {
	return ask[*Fleet](ctx, api, &GetFleet{})
}

// FindTopics sends [FindTopics].
func (api API) FindTopics(ctx context.Context, request *FindTopics) (*TopicList, error) {
	return ask[*TopicList](ctx, api, request)
}

// ExplainRoute sends [ExplainRoute].
func (api API) ExplainRoute(ctx context.Context, request *ExplainRoute) (*RouteReport, error) {
	return ask[*RouteReport](ctx, api, request)
}
