package messages

// ListMasters asks the leader which brokers run as masters (code 21917). The reply is [*Masters].
// It changes no group, but goes to its owner as a write does, since its reply can wait for a change.
// Java's controller has no such request.
type ListMasters struct {
	isRequest
	Group string `json:"group,omitempty"` // If it is set, the reply has no other group.
	// ProxyAsksAbout is the address of a member of Group that a proxy is checking, if any.
	ProxyAsksAbout string `json:"proxyAsksAbout,omitempty"`
	// Known is the Version of an earlier reply. While that is still the current one, the leader holds
	// the request back, for a second at most.
	Known uint64 `json:"known,string"`
}

// Masters answers [ListMasters].
type Masters struct {
	isReply
	// Version changes whenever Addrs does, for any group, and with the leader. It is never zero.
	Version uint64 `json:"version,string"`
	// Addrs has each group's master, or "" if it has none, or one that has yet to take its role or is stopping.
	// It leaves out a group whose stored master may be out of date.
	Addrs map[string]string `json:"addrs"`
}

// ListHeard asks any node whose heartbeats it gets (code 21916). The reply is [*Heard].
// Java's controller has no such request.
type ListHeard struct {
	isRequest
	Group string `json:"group,omitempty"` // If it is set, the reply has no other group.
}

// Heard answers [ListHeard].
type Heard struct {
	isReply
	Node    string                   `json:"node"`    // It is the id of the node that answers.
	Brokers map[string][]HeardBroker `json:"brokers"` // The key is a group.
	// IsUnsure says that the node has just started or been paused, so that a live broker may be missing.
	IsUnsure bool `json:"isUnsure,omitempty"`
}

// HeardBroker is a broker whose heartbeats reach a node.
type HeardBroker struct {
	ID   int64  `json:"id"`
	Addr string `json:"addr"`
	// IsNew says that its heartbeats began so recently that the broker may not have found the other nodes yet.
	IsNew bool `json:"isNew,omitempty"`
}
