package kv

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

const (
	offerBytes        = 1 << 20
	offerRetryPause   = 50 * time.Millisecond
	replacedKeysShown = 100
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
	stepID         uint64 // It stays the same when a step is repeated, so that a slow attempt counts too.
	isProposed     bool
	isOffering     bool             // The member has caught up, and has chosen the keys to offer.
	parts          []persistence.KV // These parts of the offer have yet to come back.
	waitsForSource bool
}

func (a *kvActor) proposeStep(ctx actor.Context) {
	j, member := &a.joining, a.state.Load().membership.Member
	if a.log == nil || j.isProposed || a.hasCaughtUp && a.hasJoined() {
		return
	}
	if j.stepID == 0 {
		j.stepID = newEntryID()
	}
	j.isProposed = true
	if a.hasCaughtUp && !j.isOffering && !a.prepareOffer() {
		kit.After(ctx, offerRetryPause, &stepExpired{id: j.stepID})
		return
	}
	e := entry{ID: j.stepID}
	switch {
	case !j.isOffering:
	case len(j.parts) > 0:
		e.Member, e.Offered = member, j.parts[0]
	default:
		e.Member, e.Joined = member, true
	}
	// The group's status says why a step fails.
	a.log.Propose(e.encode(), time.Now().Add(peering.AnswerTime), func(uint64, error) {})
	kit.After(ctx, peering.AnswerTime, &stepExpired{id: j.stepID})
}

func (a *kvActor) finishStep() {
	j := &a.joining
	j.stepID, j.isProposed, a.hasCaughtUp = 0, false, true
	if len(j.parts) > 0 {
		j.parts = j.parts[1:]
	}
}

// prepareOffer reports false if it is too soon. A group that replaces another must first get the KV
// of its source, or a survivor that was behind would bring back deleted keys and old values.
func (a *kvActor) prepareOffer() bool {
	j, status := &a.joining, a.log.Status()
	isSource := status.Source == status.Member
	j.waitsForSource = status.Source != "" && !isSource && !a.agreed.hasJoined(status.Source)
	if j.waitsForSource || status.Group == "" || status.Role == messages.RaftWaiting {
		return false
	}
	offered, membership := a.state.Load().Stored()
	switch {
	case isSource || len(a.agreed.kv.namespaces) == 0:
	case !membership.HasOwnKV:
		offered = nil
	case a.log.Continues(membership.Group): // The group may have deleted the keys that came from it.
		offered = offered.Without(membership.GroupKeys)
	}
	var leftAt uint64 // An index from another group says nothing about this one's entries.
	if membership.Group == status.Group {
		leftAt = membership.LeftAt
	}
	// A key that the group has is left out too, since it may be deleted while the offer is on its way.
	offered = offered.Without(a.agreed.keysPresentOrDeletedAfter(leftAt))
	j.isOffering, j.parts = true, split(offered)
	return true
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

// logJoin follows each change to what is served. If the group's KV has replaced the server's own, it
// names the keys that are lost by that. It leaves the values out, since they may be secret.
func (a *kvActor) logJoin(before *View) {
	if before.membership.Applied > 0 {
		return
	}
	log, member, agreed := a.family.Log, before.membership.Member, a.agreed.kv.namespaces
	replaced := 0
	for namespace, values := range before.namespaces {
		for key, value := range values {
			if kept, exists := agreed[namespace][key]; a.hasCopiedAPeer || exists && kept == value {
				continue
			}
			replaced++
			if replaced <= replacedKeysShown {
				log.Warn("a key has another value in the group, or none, and that counts",
					zap.String("namespace", namespace), zap.String("key", key))
			}
		}
	}
	if replaced > 0 {
		log.Warn("the group's KV has replaced keys of this server, whose former values are in its data folder",
			zap.Int("keys", replaced), zap.String("file", "kv.snapshot.before-"+member))
	}
	log.Info("this server has the group's KV", zap.String("member", member), zap.Int("namespaces", len(agreed)))
}
