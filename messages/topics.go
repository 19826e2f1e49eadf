package messages

import (
	"context"
	"fmt"
	"log/slog"
)

var topicRequests = []Declaration{
	read[ListTopics, TopicList](RoleRead, OwnerRoutes).long(),
	write[RegisterTopic, Done](RoleBroker, OwnerRoutes),
	command[DeleteTopic, Done](OwnerRoutes),
	command[WipeWritePerm, TopicCount](OwnerRoutes),
	command[AddWritePerm, TopicCount](OwnerRoutes),
}

// TopicFilter selects the topics that [ListTopics] returns.
type TopicFilter int

// The filters, with their request codes.
const (
	AllTopics                TopicFilter = iota // 206
	ClusterTopics                               // 224: those on ListTopics.Cluster.
	UnitTopics                                  // 311
	UnitSubscribedTopics                        // 312
	UnitSubscribedOnlyTopics                    // 313: unit-subscribed, and not unit.
	SystemTopics                                // 304: the names of clusters and groups.
)

// ListTopics asks for topic names. The reply is [*TopicList].
type ListTopics struct {
	isRequest
	Filter  TopicFilter
	Cluster string
}

// TopicList answers [ListTopics].
type TopicList struct {
	isReply
	Topics     []string // They are sorted.
	BrokerAddr string   // For SystemTopics, it is the address of any one broker.
}

// RegisterTopic sets a topic's queues on some groups (code 217). If one of the
// groups is unknown, it sets none. The reply is [*Done] either way.
type RegisterTopic struct {
	isRequest
	Topic  string
	Queues []Queue
}

func (r *RegisterTopic) change(Reply) Change {
	return audited(AuditRegisterTopic, r.Topic, "").logged("register topic", slog.String("topic", r.Topic))
}

// DeleteTopic removes a topic (code 216). The reply is [*Done].
type DeleteTopic struct {
	isRequest
	Topic   string
	Cluster string // If set, only this cluster's queues go.
}

func (r *DeleteTopic) change(Reply) Change {
	var detail string
	if r.Cluster != "" {
		detail = "from the cluster " + r.Cluster
	}
	return audited(AuditDeleteTopic, r.Topic, detail).
		logged("delete topic", slog.String("topic", r.Topic), slog.String("cluster", r.Cluster))
}

// WipeWritePerm makes all of a group's queues read-only (code 205). The reply
// is [*TopicCount].
type WipeWritePerm struct {
	isRequest
	Group string
}

func (r *WipeWritePerm) change(reply Reply) Change {
	return audited(AuditWipe, r.Group, describeCount(reply)).
		logged("wipe write permission", slog.String("group", r.Group))
}

// AddWritePerm makes all of a group's queues readable and writable (code 327).
// The reply is [*TopicCount].
type AddWritePerm struct {
	isRequest
	Group string
}

func (r *AddWritePerm) change(reply Reply) Change {
	return audited(AuditUnwipe, r.Group, describeCount(reply)).
		logged("add write permission", slog.String("group", r.Group))
}

// TopicCount answers [WipeWritePerm] and [AddWritePerm].
type TopicCount struct {
	isReply
	Count int // It counts the group's topics.
}

func describeCount(reply Reply) string {
	if count, ok := reply.(*TopicCount); ok {
		return fmt.Sprint("topics: ", count.Count)
	}
	return ""
}

// ListTopics sends [ListTopics]. The cluster is only for [ClusterTopics].
func (api API) ListTopics(ctx context.Context, filter TopicFilter, cluster string) (*TopicList, error) {
	return ask[*TopicList](ctx, api, &ListTopics{Filter: filter, Cluster: cluster})
}

// RegisterTopic sends [RegisterTopic].
func (api API) RegisterTopic(ctx context.Context, topic string, queues ...Queue) error {
	return api.do(ctx, &RegisterTopic{Topic: topic, Queues: queues})
}

// DeleteTopic sends [DeleteTopic]. An empty cluster means all.
func (api API) DeleteTopic(ctx context.Context, topic, cluster string) error {
	return api.do(ctx, &DeleteTopic{Topic: topic, Cluster: cluster})
}

// WipeWritePerm sends [WipeWritePerm].
func (api API) WipeWritePerm(ctx context.Context, group string) (*TopicCount, error) {
	return ask[*TopicCount](ctx, api, &WipeWritePerm{Group: group})
}

// AddWritePerm sends [AddWritePerm].
func (api API) AddWritePerm(ctx context.Context, group string) (*TopicCount, error) {
	return ask[*TopicCount](ctx, api, &AddWritePerm{Group: group})
}
