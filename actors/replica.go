package actors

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
	// PeerHooks is what a [Replica] asks of the transport that joins it to its peers.
	PeerHooks = peering.Hooks
	// AgreedKV is the KV of a Raft group, as of an entry of its log.
	AgreedKV = peering.Agreed
)

// Replica is the side of a name server that faces its peers. It is for a transport:
// a host only sets Settings.Peers, and package remoting does the rest.
type Replica struct{ ns *NameServer }

// Join returns the server's Replica, or nil while another transport has that.
func (ns *NameServer) Join(hooks *PeerHooks) *Replica {
	if !ns.peers.CompareAndSwap(nil, hooks) {
		return nil
	}
	return &Replica{ns}
}

// Leave lets another transport Join.
func (r *Replica) Leave() { r.ns.peers.Store(nil) }

// Filled ends the wait for peers, during which lookups are refused. isWarm says that
// one has given the server its routes; that may also come later.
func (r *Replica) Filled(isWarm bool) { r.ns.routes.Filled(isWarm) }

// Hear returns once lookups reflect a peer's word.
func (r *Replica) Hear(ctx context.Context, peer string, word routing.PeerSnapshot) error {
	return r.ns.tell(ctx, messages.OwnerRoutes, func(done kit.Errand) messages.Message { return &route.Heard{Errand: done, Peer: peer, Word: word} })
}

// Lose says that a peer's word can no longer be had.
func (r *Replica) Lose(ctx context.Context, peer string) error {
	return r.ns.tell(ctx, messages.OwnerRoutes, func(done kit.Errand) messages.Message { return &route.PeerLost{Errand: done, Peer: peer} })
}

// KV returns the server's KV, which must not be written to, and its place in a group.
func (r *Replica) KV() (persistence.KV, persistence.Membership) { return r.ns.config.Load().Stored() }

// RaftLog returns the path of the file for KV's Raft log, with replicateKv.
func (r *Replica) RaftLog() string { return r.ns.raftLog }

// CopyKV stores a peer's KV, unless the server has any of its own.
func (r *Replica) CopyKV(ctx context.Context, copied persistence.KV) error {
	return r.ns.tell(ctx, messages.OwnerKV, func(done kit.Errand) messages.Message { return &kv.Copy{Errand: done, KV: copied} })
}

// InstallKV stores and serves the group's KV, unless the server has a later one.
func (r *Replica) InstallKV(ctx context.Context, agreed AgreedKV) error {
	return r.ns.tell(ctx, messages.OwnerKV, func(done kit.Errand) messages.Message { return &kv.Install{Errand: done, Agreed: agreed} })
}
