package messages

import (
	"context"
	"fmt"
	"strings"
	"time"
)

var statusRequests = []Declaration{
	read[GetStatus, Status](RoleRead, OwnerRoutes),
}

// GetStatus asks for the state of a server and its peers (code 21904). The reply is
// [*Status]. Java's name server has no such request.
type GetStatus struct {
	isRequest
	// WithRemovals asks for [Status.Removals].
	WithRemovals bool `json:"withRemovals,omitempty" msgpack:",omitempty"`
}

// Status answers [GetStatus].
type Status struct {
	isReply
	// Instance is random, and new at each start. A server knows itself by it.
	Instance string `json:"instance"`
	// Revision is that of its routes, as in an [Event].
	Revision uint64 `json:"revision"`
	// KnowsFor is how long it, or a peer that filled it, has been serving.
	KnowsFor time.Duration `json:"knowsForNanos"`
	// Cold says that it has been up for less than waitSecondsForService, and may not have heard from
	// every broker yet. Routes from a snapshot or a peer end that, unless their server was cold too.
	Cold bool `json:"cold"`
	// Settled says that KnowsFor has reached waitSecondsForService, so that it has heard from every
	// live broker. Routes from a snapshot do not show that: a broker may have joined during the downtime.
	Settled bool `json:"settled"`
	// Filling says that it is starting, and holds its clients back for its peers.
	Filling bool `json:"filling"`
	// Recovering says that it has just been paused, and may be behind its brokers.
	Recovering bool `json:"recovering"`
	// SecondHand counts the brokers that it knows only through a peer.
	SecondHand int `json:"secondHandBrokers"`
	// KVDigest is equal on servers that have the same keys and values.
	KVDigest uint64       `json:"kvDigest,string"`
	Peers    []PeerStatus `json:"peers"`
	KV       *RaftStatus  `json:"kv,omitempty"` // It is nil without replicateKv.
	// Controller has the addresses of the controller's nodes, if this server is one of them. It is nil
	// only in the status of an earlier release.
	Controller []string `json:"controller"`
	// Removals is nil unless it was asked for, and the server is not Settled.
	Removals *Removals `json:"removals,omitempty" msgpack:",omitempty"`
}

// Removals is what a server that has just started has been told to take out of routes, whether or not
// it had that. A cache that keeps routes from before the start cannot learn of it from lookups.
type Removals struct {
	Topics  []RemovedTopic `json:"topics"`
	Brokers []string       `json:"brokers"` // These addresses have unregistered.
	Drained []string       `json:"drained"` // These groups are drained now.
}

// RemovedTopic records a [DeleteTopic].
type RemovedTopic struct {
	Topic   string `json:"topic"`
	Cluster string `json:"cluster"` // It is empty for all clusters.
}

// PeerState is the state of a server's link to one address of the setting peers.
type PeerState string

// The states of a peer.
const (
	PeerSelf        PeerState = "self"        // It is the server itself.
	PeerFollowed    PeerState = "followed"    // Its changes arrive as they happen.
	PeerUnwatchable PeerState = "unwatchable" // It is Java's server, or an earlier release.
	PeerUnreachable PeerState = "unreachable"
)

// PeerStatus is one server's view of a peer.
type PeerStatus struct {
	Addr  string    `json:"addr"`
	State PeerState `json:"state"`
	Error string    `json:"error,omitempty"`
	// These say for how long the two have had different routes or KV, at every comparison.
	RoutesDifferFor time.Duration `json:"routesDifferForNanos"`
	KVDiffersFor    time.Duration `json:"kvDiffersForNanos"`
}

// LastingDisagreement is how long peers must differ before that is a problem. A shorter
// disagreement may be a series of changes that are on their way.
const LastingDisagreement = 5 * time.Second

// Disagreement says in what the peer has differed for too long, or returns "".
func (p PeerStatus) Disagreement() string {
	var differences []string
	if p.RoutesDifferFor >= LastingDisagreement {
		differences = append(differences, fmt.Sprint("routes have differed for ", p.RoutesDifferFor.Round(time.Second)))
	}
	if p.KVDiffersFor >= LastingDisagreement {
		differences = append(differences, fmt.Sprint("KV has differed for ", p.KVDiffersFor.Round(time.Second)))
	}
	return strings.Join(differences, "; ")
}

// RaftRole is a server's part in a Raft group.
type RaftRole string

// The roles in a Raft group.
const (
	RaftWaiting  RaftRole = "waiting" // It is in no group yet, or has been taken out.
	RaftLearner  RaftRole = "learner" // It is catching up, and has no vote.
	RaftFollower RaftRole = "follower"
	RaftLeader   RaftRole = "leader"
)

// RaftStatus is one server's view of a Raft group.
type RaftStatus struct {
	Member string   `json:"member"` // It is the server's id, which is made with its data folder.
	Group  string   `json:"group"`  // It is the group's id, or empty while the server has no log.
	Role   RaftRole `json:"role"`
	Leader string   `json:"leader"` // It is an address among the peers, "self", or empty.
	Voters int      `json:"voters"`
	// LastIndex is that of the last entry in its log. Earlier releases do not say.
	LastIndex uint64 `json:"lastIndex,omitempty"`
	// Problem is empty once there is a leader, the voters are the listed servers, and
	// none of them has failed to write its log.
	Problem string `json:"problem,omitempty"`
	// CannotWrite says that this server's last write to its log has failed, or that one hangs.
	CannotWrite bool `json:"cannotWrite,omitempty"`
	// StoodDown says that it takes no more part, because its group has been replaced or has lost changes.
	StoodDown bool `json:"stoodDown,omitempty"`
	// Detached is set from an operator's detach until the server is in a group again.
	Detached RaftPosition `json:"detached,omitzero"`
	// Source is the member whose state a group starts from if it replaces another. It is empty
	// once that member has gone.
	Source string `json:"source,omitempty"`
	// Format is the latest format of KV's log that it can apply. Earlier releases do not say, and have 1.
	Format int `json:"format,omitempty"`
	// List is what it finds at the addresses in its own list. Earlier releases do not say.
	List *RaftList `json:"list,omitempty"`
}

// RaftPosition is the last entry that a server has applied in a group.
type RaftPosition struct {
	Group string `json:"group"`
	Index uint64 `json:"index"`
}

// RaftList is what one server finds at the other addresses of its list.
type RaftList struct {
	// Reaches has the ids of the servers that answer there.
	Reaches []string `json:"reaches"`
	// AddressesWithoutMember counts the addresses that do not lead to a further member of its group.
	AddressesWithoutMember int `json:"addressesWithoutMember"`
}

// GetStatus sends [GetStatus].
func (api API) GetStatus(ctx context.Context) (*Status, error) {
	return ask[*Status](ctx, api, &GetStatus{})
}
