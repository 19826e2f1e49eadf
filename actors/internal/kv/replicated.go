package kv

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// commitPatience leaves time for the refusal to reach a client that waits for 3 s.
const commitPatience = 2500 * time.Millisecond

type (
	// Copy offers a peer's KV to a server that has none.
	Copy struct {
		kit.Task
		KV persistence.KV
	}
	// Install brings what the group has agreed on through other members.
	Install struct {
		kit.Task
		peering.Agreed
	}
)

// replicate has the group commit a batch, and then stores and publishes the group's state.
// This member may be behind, so even a write that makes no difference here goes through the
// group, and the group says which writes have had an effect.
func (a *kvActor) replicate(batch []pendingWrite) (*draft, *messages.Error) {
	var accepted []*pendingWrite
	var requests []messages.Request
	for i, w := range batch {
		batch[i].hasEffect = false
		if w.refusal == nil {
			accepted, requests = append(accepted, &batch[i]), append(requests, w.call.Request)
		}
	}
	if len(accepted) == 0 {
		return &draft{}, nil
	}
	hooks := a.peers.Load()
	if hooks == nil {
		const cause = "the change was not made: with replicateKv, writes need remoting.Serve to be running"
		return nil, messages.ErrFailed.With(cause)
	}
	ctx, cancel := context.WithDeadline(context.Background(), batch[0].call.Since.Add(commitPatience))
	defer cancel()
	agreed, refusal := hooks.Commit(ctx, requests)
	for i, w := range accepted {
		w.hasEffect = (refusal == nil || agreed.IsUnconfirmed) && !slices.Contains(agreed.WithoutEffect, i)
	}
	if refusal != nil {
		return nil, refusal
	}
	next, err := a.storeAgreed(agreed)
	if err != nil {
		const cause = "the group has made the change, but this server cannot store it: "
		return nil, messages.ErrFailed.With(cause + err.Error())
	}
	return next, nil
}

// storeAgreed returns an empty draft if this server has a later state already.
func (a *kvActor) storeAgreed(agreed peering.Agreed) (*draft, error) {
	current := a.state.Load()
	if agreed.Index <= current.membership.Applied {
		return &draft{}, nil
	}
	next := current.becoming(agreed.KV)
	next.membership.Applied, next.membership.HasOwnKV = agreed.Index, false
	return next, a.saveAndPublish(next)
}

func (a *kvActor) install(agreed peering.Agreed) error {
	next, err := a.storeAgreed(agreed)
	if err == nil {
		a.emit(next, nil)
	}
	return err
}

func (a *kvActor) copyIfEmpty(kv persistence.KV) error {
	current := a.state.Load()
	if len(current.namespaces) > 0 || len(kv) == 0 || current.membership.Applied > 0 {
		return nil
	}
	next := current.becoming(kv)
	if err := a.saveAndPublish(next); err != nil {
		return err
	}
	attributes := []slog.Attr{slog.Int("namespaces", len(kv))}
	a.emit(next, kit.Changes{{Message: "copied a peer's KV, having none", Attributes: attributes}})
	return nil
}
