package kv

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/persistence"
)

const (
	offerBytes     = 1 << 20
	conflictsShown = 100
)

// stepExpired has a step proposed again, unless it has come back by then.
type stepExpired struct {
	kit.Internal
	id uint64
}

// joining is the entries that a member proposes for itself, one step at a time. After each start
// it proposes an empty one, to catch up. A new member then offers its keys, and says that it has
// joined. Every step is safe to repeat.
type joining struct {
	stepID     uint64 // It stays the same when a step is repeated, so that a slow attempt counts too.
	isProposed bool
	offered    persistence.KV   // It is nil until the member has caught up.
	parts      []persistence.KV // These parts of it have yet to come back.
}

func (a *kvActor) proposeStep(ctx actor.Context) {
	j, member := &a.joining, a.state.Load().membership.Member
	if a.log == nil || j.isProposed || a.hasCaughtUp && a.hasJoined() {
		return
	}
	if j.stepID == 0 {
		j.stepID = newEntryID()
	}
	e := entry{ID: j.stepID}
	switch {
	case j.offered == nil:
	case len(j.parts) > 0:
		e.Member, e.Offered = member, j.parts[0]
	default:
		e.Member, e.Joined = member, true
	}
	j.isProposed = true
	// The group's status says why a step fails.
	a.log.Propose(e.encode(), time.Now().Add(peering.AnswerTime), func(uint64, error) {})
	kit.After(ctx, peering.AnswerTime, &stepExpired{id: j.stepID})
}

func (a *kvActor) finishStep() {
	j := &a.joining
	j.stepID, j.isProposed, a.hasCaughtUp = 0, false, true
	switch {
	case a.hasJoined() || a.log == nil:
	case j.offered == nil:
		j.offered = a.keysToOffer()
		j.parts = split(j.offered)
	case len(j.parts) > 0:
		j.parts = j.parts[1:]
	}
}

// keysToOffer leaves out what this server has from the group, which may have deleted it since. A
// group that has nothing is offered everything.
func (a *kvActor) keysToOffer() persistence.KV {
	own, membership := a.state.Load().Stored()
	switch {
	case len(a.agreed.kv.namespaces) == 0:
		return own
	case !membership.HasOwnKV:
		return persistence.KV{}
	case membership.Group == a.log.Status().Group:
		return own.Without(membership.Copied)
	}
	return own
}

// split divides kv into entries of a bounded size.
func split(kv persistence.KV) (parts []persistence.KV) {
	part, size := persistence.KV{}, 0
	for namespace, values := range kv {
		part[namespace] = map[string]string{}
		for key, value := range values {
			size += len(key) + len(value)
			if size > offerBytes {
				parts = append(parts, part)
				part, size = persistence.KV{namespace: {}}, len(key)+len(value)
			}
			part[namespace][key] = value
		}
	}
	if len(part) > 0 {
		parts = append(parts, part)
	}
	return parts
}

// logJoin follows each change to what is served, and speaks if the group's KV has replaced the
// server's own. It leaves the values out, since they may be secret.
func (a *kvActor) logJoin(before *View) {
	if before.membership.Applied > 0 {
		return
	}
	log, member, agreed := a.family.Log, before.membership.Member, a.agreed.kv.namespaces
	conflicts := 0
	for namespace, values := range a.joining.offered {
		for key, value := range values {
			if agreed[namespace][key] == value {
				continue
			}
			conflicts++
			if conflicts <= conflictsShown {
				log.Warn("a key has another value in the group, which counts",
					zap.String("namespace", namespace), zap.String("key", key))
			}
		}
	}
	if conflicts > 0 {
		log.Warn("KV had conflicts; this server's former values are in its data folder",
			zap.Int("keys", conflicts), zap.String("file", "kv.snapshot.before-"+member))
	}
	log.Info("this server has the group's KV", zap.String("member", member), zap.Int("namespaces", len(agreed)))
	a.joining.offered = persistence.KV{}
}
