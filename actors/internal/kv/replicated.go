package kv

import (
	"context"
	"time"

	"go.uber.org/zap"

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
		kit.Errand
		KV persistence.KV
	}
	// Install brings what the group has agreed on through other members.
	Install struct {
		kit.Errand
		peering.Agreed
	}
)

// replicate stands in for storing a batch. Writes that make no difference here go
// through the group too, since this member may be behind.
func (a *kvActor) replicate(batch []*kit.Call, replies []messages.Reply) *messages.Error {
	hooks := a.peers.Load()
	if hooks == nil {
		return messages.ErrFailed.With("the change was not made: with replicateKv, writes need remoting.Serve to be running")
	}
	var accepted []messages.Request
	for i, c := range batch {
		if _, done := replies[i].(*messages.Done); done {
			accepted = append(accepted, c.Request)
		}
	}
	if len(accepted) == 0 {
		return nil
	}
	ctx, cancel := context.WithDeadline(context.Background(), batch[0].Since.Add(commitPatience))
	defer cancel()
	agreed, refusal := hooks.Commit(ctx, accepted)
	if refusal != nil {
		return refusal
	}
	if err := a.install(agreed); err != nil {
		return messages.ErrFailed.With("the group has made the change, but this server cannot store it: " + err.Error())
	}
	return nil
}

func (a *kvActor) install(agreed peering.Agreed) error {
	current := a.state.Load()
	if agreed.Index <= current.membership.Applied {
		return nil
	}
	next := current.becoming(agreed.KV)
	next.membership.Applied, next.membership.HasOwnKV = agreed.Index, false
	return a.publish(next)
}

func (a *kvActor) copyIfEmpty(kv persistence.KV) error {
	current := a.state.Load()
	if len(current.namespaces) > 0 || len(kv) == 0 || current.membership.Applied > 0 {
		return nil
	}
	err := a.publish(current.becoming(kv))
	if err == nil {
		a.log.Info("copied a peer's KV, having none", zap.Int("namespaces", len(kv)))
	}
	return err
}

// becoming returns the draft that has kv's content, with the writes that lead there.
func (v *View) becoming(kv persistence.KV) *draft {
	d := v.newDraft()
	for name, values := range v.namespaces {
		for key, old := range values {
			if _, stays := kv[name][key]; !stays {
				d.record(Write{Namespace: name, Key: key, Deleted: true}, -len(key)-len(old))
			}
		}
		if _, stays := kv[name]; !stays {
			delete(d.namespaces, name)
			d.size -= len(name)
		}
	}
	for name, values := range kv {
		if _, exists := d.namespaces[name]; !exists {
			d.namespaces[name], d.size = map[string]string{}, d.size+len(name)
		}
		for key, value := range values {
			if old, exists := d.namespaces[name][key]; !exists {
				d.record(Write{Namespace: name, Key: key, Value: value}, len(key)+len(value))
			} else if old != value {
				d.record(Write{Namespace: name, Key: key, Value: value}, len(value)-len(old))
			}
		}
	}
	return d
}
