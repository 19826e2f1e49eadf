package backend

import (
	"context"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type (
	// PeerHooks is what the readers of routes ask of the links to the peers.
	PeerHooks = peering.Hooks
	// Machine is the owner of some state, as its Raft group sees it.
	Machine = peering.Machine
)

// AnswerTime is how long a request may wait for Raft.
const AnswerTime = peering.AnswerTime

// ErrUnknown is wrapped by the error for an entry that may yet be committed.
var ErrUnknown = peering.ErrUnknown

// Replica is the side of a name server that faces its peers.
type Replica struct {
	KV *kv.Machine
	// RaftLog is the path of the file for KV's Raft log, with replicateKv.
	RaftLog string

	family *kit.Family
	hooks  *peering.Slot
	routes *route.Reader
}

// NewReplica is for package actors.
func NewReplica(
	family *kit.Family, hooks *peering.Slot, routes *route.Reader, config *kv.Machine, raftLog string,
) *Replica {
	return &Replica{config, raftLog, family, hooks, routes}
}

// Join has the owners use these hooks, until Leave.
func (r *Replica) Join(hooks *PeerHooks) { r.hooks.Store(hooks) }

// Leave undoes Join.
func (r *Replica) Leave() { r.hooks.Store(nil) }

// Peers returns a way to ask each other server of the setting peers, by its address there.
func (r *Replica) Peers() map[string]messages.API {
	if hooks := r.hooks.Load(); hooks != nil {
		return hooks.Peers()
	}
	return nil
}

// Filled ends the wait for peers, during which lookups are refused.
func (r *Replica) Filled() { r.routes.Filled() }

// Warm says that a peer which was not cold has given the server its routes.
func (r *Replica) Warm() { r.routes.Warm() }

// IsWarm reports whether the server has routes from a snapshot or a peer that was not cold.
func (r *Replica) IsWarm() bool { return r.routes.IsWarm() }

// Hear returns once lookups reflect a peer's snapshot.
func (r *Replica) Hear(ctx context.Context, peer string, snapshot routing.PeerSnapshot) error {
	return r.family.Owner(messages.OwnerRoutes).Do(ctx, &route.Heard{Peer: peer, Snapshot: snapshot})
}

// Lose says that a peer no longer sends snapshots.
func (r *Replica) Lose(ctx context.Context, peer string) error {
	return r.family.Owner(messages.OwnerRoutes).Do(ctx, &route.PeerLost{Peer: peer})
}
