package messages

import (
	"context"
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
}

// HasMaster reports whether the group has a broker with [MasterID].
func (g *Group) HasMaster() bool { return len(g.Members) > 0 && g.Members[0].ID == MasterID }

// LostGroup is a group that has lost its last broker within the last hour. A group is not lost
// if it is drained and that broker has stopped cleanly, or after [ForgetGroup].
type LostGroup struct {
	Name    string    `json:"name"`
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`
	Reason  Reason    `json:"reason"`
}

// FindTopics asks for the topics that meet every condition which is set (code
// 21910). The reply is [*TopicList].
type FindTopics struct {
	isRequest
	Cluster    string `json:"cluster,omitempty"`
	Group      string `json:"group,omitempty"`
	Unwritable bool   `json:"unwritable,omitempty"` // A producer would find no queue, on any group.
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
