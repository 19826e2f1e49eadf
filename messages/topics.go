package messages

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
	Topics     []string // Sorted.
	BrokerAddr string   // For SystemTopics: any one broker.
}

// RegisterTopic sets a topic's queues on some groups (code 217). If one of the
// groups is unknown, it sets none. The reply is [*Done] either way.
type RegisterTopic struct {
	isRequest
	Topic  string
	Queues []Queue
}

// DeleteTopic removes a topic (code 216). The reply is [*Done].
type DeleteTopic struct {
	isRequest
	Topic   string
	Cluster string // If set, only this cluster's queues go.
}

// WipeWritePerm makes all of a group's queues read-only (code 205). The reply
// is [*TopicCount].
type WipeWritePerm struct {
	isRequest
	Group string
}

// AddWritePerm makes all of a group's queues readable and writable (code 327).
// The reply is [*TopicCount].
type AddWritePerm struct {
	isRequest
	Group string
}

// TopicCount answers [WipeWritePerm] and [AddWritePerm].
type TopicCount struct {
	isReply
	Count int // How many topics the group has.
}
