package backend

import (
	"context"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

type (
	// PeerHooks is what the owners ask of whatever joins the server to its peers.
	PeerHooks = peering.Hooks
	// AgreedKV is the KV of a Raft group, as of an entry of its log.
	AgreedKV = peering.Agreed
)

// Replica is the side of a name server that faces its peers.
type Replica struct {
	family  *kit.Family
	hooks   *peering.Slot
	routes  *route.Reader
	config  kit.Reader[kv.View]
	raftLog string
}

// NewReplica is for package actors.
func NewReplica(
	family *kit.Family, hooks *peering.Slot, routes *route.Reader, config kit.Reader[kv.View], raftLog string,
) *Replica {
	return &Replica{family, hooks, routes, config, raftLog}
}

// Join has the owners use these hooks, until Leave.
func (r *Replica) Join(hooks *PeerHooks) { r.hooks.Store(hooks) }

// Leave undoes Join.
func (r *Replica) Leave() { r.hooks.Store(nil) }

// Filled ends the wait for peers, during which lookups are refused. isWarm says that one
// has given the server its routes; that may also come later.
func (r *Replica) Filled(isWarm bool) { r.routes.Filled(isWarm) }

// Hear returns once lookups reflect a peer's snapshot.
func (r *Replica) Hear(ctx context.Context, peer string, snapshot routing.PeerSnapshot) error {
	return r.family.Owner(messages.OwnerRoutes).Do(ctx, &route.Heard{Peer: peer, Snapshot: snapshot})
}

// Lose says that a peer no longer sends snapshots.
func (r *Replica) Lose(ctx context.Context, peer string) error {
	return r.family.Owner(messages.OwnerRoutes).Do(ctx, &route.PeerLost{Peer: peer})
}

// KV returns the server's KV, which must not be written to, and its place in a group.
func (r *Replica) KV() (persistence.KV, persistence.Membership) { return r.config.Load().Stored() }

// RaftLog returns the path of the file for KV's Raft log, with replicateKv.
func (r *Replica) RaftLog() string { return r.raftLog }

// CopyKV stores a peer's KV, unless the server has any of its own.
func (r *Replica) CopyKV(ctx context.Context, copied persistence.KV) error {
	return r.family.Owner(messages.OwnerKV).Do(ctx, &kv.Copy{KV: copied})
}

// InstallKV stores and serves the group's KV, unless the server has a later one.
func (r *Replica) InstallKV(ctx context.Context, agreed AgreedKV) error {
	return r.family.Owner(messages.OwnerKV).Do(ctx, &kv.Install{Agreed: agreed})
}
