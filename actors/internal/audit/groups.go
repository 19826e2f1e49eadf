package audit

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// lostTime is how long a group counts as lost.
	lostTime = time.Hour
	// rivalTime is how long a master that was replaced counts as perhaps still running. It is twice
	// the longest period of a broker's registrations.
	rivalTime = 2 * time.Minute
)

// LostGroups returns the groups, by name, whose last broker has left within an hour. It leaves out
// those that an operator has taken out of service.
func (v *View) LostGroups(now time.Time, exists, isDrained func(group string) bool) []messages.LostGroup {
	lastToLeave := map[string]*numbered{}
	for _, e := range v.byKind[messages.AuditLeft] {
		if e.Broker != nil && now.Sub(e.Time) < lostTime && !exists(e.Subject) {
			lastToLeave[e.Subject] = e
		}
	}
	for _, e := range v.byKind[messages.AuditDecommission] {
		if left := lastToLeave[e.Subject]; left != nil && left.number < e.number {
			delete(lastToLeave, e.Subject)
		}
	}
	groups := []messages.LostGroup{}
	for name, e := range lastToLeave {
		// A peer does not say why it withdraws a broker, and reports the group itself if it is lost.
		isClean := e.Reason == messages.ReasonUnregistered || e.Reason == messages.ReasonWithdrawn
		if !isClean || !isDrained(name) {
			groups = append(groups, messages.LostGroup{Name: name, Cluster: e.Broker.Cluster, Leaving: e.leaving()})
		}
	}
	slices.SortFunc(groups, func(a, b messages.LostGroup) int { return cmp.Compare(a.Name, b.Name) })
	return groups
}

// LastMastersLeft returns, by group, how a master has last left it.
func (v *View) LastMastersLeft() map[string]*messages.Leaving {
	left := map[string]*messages.Leaving{}
	for _, e := range slices.Backward(v.byKind[messages.AuditLeft]) {
		if e.Broker != nil && e.Broker.ID == messages.MasterID && left[e.Subject] == nil {
			left[e.Subject] = new(e.leaving())
		}
	}
	return left
}

func (e *numbered) leaving() messages.Leaving {
	return messages.Leaving{Addr: e.Broker.Addr, Time: e.Time, Reason: e.Reason}
}

// IsDecommissioned reports whether a group was decommissioned, and no broker has joined it since.
func (v *View) IsDecommissioned(group string) bool {
	decommissioned := v.lastNumber(messages.AuditDecommission, group)
	return decommissioned != 0 && decommissioned > v.lastNumber(messages.AuditJoined, group)
}

func (v *View) lastNumber(kind messages.AuditKind, subject string) uint64 {
	for _, e := range slices.Backward(v.byKind[kind]) {
		if e.Subject == subject {
			return e.number
		}
	}
	return 0
}

// Displaced has, for each group, the brokers from which another has lately taken id 0. With each
// address is the state version that the broker then had.
type Displaced map[string]map[string]int64

// Displaced returns the masters that were replaced in the last two minutes, and have not left in
// another way since.
func (v *View) Displaced(now time.Time) Displaced {
	displaced, hasLeftSince := Displaced{}, map[string]bool{}
	for _, e := range slices.Backward(v.byKind[messages.AuditLeft]) {
		if now.Sub(e.Time) > rivalTime {
			break
		}
		if e.Broker == nil || hasLeftSince[e.Broker.Addr] {
			continue
		}
		if e.Reason != messages.ReasonReplaced || e.Broker.ID != messages.MasterID {
			hasLeftSince[e.Broker.Addr] = true
			continue
		}
		if displaced[e.Subject] == nil {
			displaced[e.Subject] = map[string]int64{}
		}
		stateVersions := displaced[e.Subject]
		stateVersions[e.Broker.Addr] = max(stateVersions[e.Broker.Addr], e.Broker.Version.StateVersion)
	}
	return displaced
}

// IsBack reports whether a master has taken id 0 back from another. A broker that is elected again does not
// count, since it then has a higher state version.
func (d Displaced) IsBack(group string, master messages.RegisteredMaster) bool {
	stateVersion, wasDisplaced := d[group][master.Addr]
	return wasDisplaced && stateVersion == master.Epoch
}

// Rivals returns a group's master and the brokers with which it takes id 0 in turn, or nil.
func (d Displaced) Rivals(g messages.Group, master messages.RegisteredMaster) []string {
	rivals := slices.DeleteFunc(slices.Sorted(maps.Keys(d[g.Name])), func(addr string) bool {
		isSlaveThere := func(m messages.Member) bool { return m.Addr == addr && m.ID != messages.MasterID }
		return slices.ContainsFunc(g.Members, isSlaveThere)
	})
	if len(rivals) < 2 || !d.IsBack(g.Name, master) {
		return nil
	}
	return rivals
}
