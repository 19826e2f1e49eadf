package messages

import "context"

var routeRequests = []Declaration{
	read[GetRoute, Route](RoleLookup, OwnerRoutes),
	read[GetClusters, Clusters](RoleRead, OwnerRoutes),
	read[GetMembers, Members](RoleRead, OwnerRoutes),
}

// The bits of Perm in a [TopicConfig] and a [Queue]. An ordinary topic has PermRead|PermWrite.
const (
	PermInherit int32 = 1
	PermWrite   int32 = 2
	PermRead    int32 = 4
)

// Group is the brokers that share a brokerName: a master and its slaves.
type Group struct {
	Name         string   `json:"name"`
	Cluster      string   `json:"cluster"`
	Zone         string   `json:"zone,omitempty"`
	ActingMaster bool     `json:"actingMaster"`
	Members      []Member `json:"members"` // They are sorted by id.
}

// Member is a broker's place in its group.
type Member struct {
	ID            int64    `json:"id"`
	Addr          string   `json:"addr"`
	FilterServers []string `json:"filterServers,omitempty"` // Only a Route has them.
	// IsActing marks a slave that a Route shows as the master. RocketMQ's route (code 105) has no place for it.
	IsActing bool `json:"isActing,omitempty" msgpack:",omitempty"`
}

// Queue describes one group's queues of a topic.
type Queue struct {
	Group       string `json:"group"`
	ReadQueues  int32  `json:"readQueues"`
	WriteQueues int32  `json:"writeQueues"`
	Perm        int32  `json:"perm"`
	SysFlag     int32  `json:"sysFlag"`
}

// Mapping places some of a static topic's logical queues on one group.
type Mapping struct {
	Topic       string    `json:"topic"`
	Group       string    `json:"group"`
	Scope       string    `json:"scope"`
	Epoch       int64     `json:"epoch"`
	TotalQueues int32     `json:"totalQueues"`
	Dirty       bool      `json:"dirty"`
	Queues      []QueueID `json:"queues"`
}

// QueueID pairs a static topic's logical queue with the physical one behind it.
type QueueID struct {
	Logical  int32 `json:"logical"`
	Physical int32 `json:"physical"`
}

// GetRoute asks where a topic lives (code 105). The reply is [*Route], or
// [ErrNoTopic].
type GetRoute struct {
	isRequest
	Topic string
	Zone  string // If it is set, only this zone's groups and those with no master are kept.
}

// Route answers [GetRoute]. Its lists are sorted by group name.
type Route struct {
	isReply
	Groups    []Group   `json:"groups"`
	Queues    []Queue   `json:"queues"`
	Mappings  []Mapping `json:"mappings,omitempty"`
	Ordered   bool      `json:"ordered,omitempty"` // There is an OrderConf, which may be empty.
	OrderConf string    `json:"orderConf,omitempty"`
}

// GetClusters asks for every group (code 106). The reply is [*Clusters].
type GetClusters struct{ isRequest }

// Clusters answers [GetClusters].
type Clusters struct {
	isReply
	Groups []Group // They are sorted by name.
}

// GetMembers asks for a group's brokers (code 901). The reply is [*Members].
type GetMembers struct {
	isRequest
	Cluster string
	Group   string
}

// Members answers [GetMembers].
type Members struct {
	isReply
	Cluster string   // It is the request's.
	Group   string   // It is the request's.
	Members []Member // It is empty for an unknown group.
}

// GetRoute sends [GetRoute].
func (api API) GetRoute(ctx context.Context, topic string) (*Route, error) {
	return api.GetZoneRoute(ctx, topic, "")
}

// GetZoneRoute sends [GetRoute] with a zone.
func (api API) GetZoneRoute(ctx context.Context, topic, zone string) (*Route, error) {
	return ask[*Route](ctx, api, &GetRoute{Topic: topic, Zone: zone})
}

// GetClusters sends [GetClusters].
func (api API) GetClusters(ctx context.Context) (*Clusters, error) {
	return ask[*Clusters](ctx, api, &GetClusters{})
}

// GetMembers sends [GetMembers].
func (api API) GetMembers(ctx context.Context, cluster, group string) (*Members, error) {
	return ask[*Members](ctx, api, &GetMembers{Cluster: cluster, Group: group})
}
