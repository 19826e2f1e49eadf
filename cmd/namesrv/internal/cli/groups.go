package cli

import (
	"fmt"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// KnowsOf reports whether a group has brokers, has lately had some, or is drained.
func KnowsOf(fleet *messages.Fleet, name string) bool {
	isLost := slices.ContainsFunc(fleet.Lost, func(g messages.LostGroup) bool { return g.Name == name })
	return HasGroup(fleet, name) || isLost || slices.Contains(fleet.Drained, name)
}

// HasGroup reports whether a group has brokers.
func HasGroup(fleet *messages.Fleet, name string) bool {
	return slices.ContainsFunc(fleet.Groups, func(g messages.GroupState) bool { return g.Name == name })
}

// UnknownGroup returns the error for a group that has no brokers, with the nearest name.
func UnknownGroup(fleet *messages.Fleet, name string) error {
	if KnowsOf(fleet, name) {
		return fmt.Errorf("the group %q has no broker now", name)
	}
	names := slices.Clone(fleet.Drained)
	for _, g := range fleet.Groups {
		names = append(names, g.Name)
	}
	if near := messages.NearMiss(name, names); near != "" {
		return fmt.Errorf("there is no group %q (the nearest is %s); check the name", name, near)
	}
	return fmt.Errorf("there is no group %q; check the name with `namesrv brokers`", name)
}

// MasterLine says who a group's master is. verb is such as "is now".
func MasterLine(g *messages.SyncState, verb string) string {
	return fmt.Sprintf("%d at %s %s the master of %s, in epoch %d",
		g.MasterID, g.Member(g.MasterID).Addr, verb, g.Name, g.MasterEpoch)
}
