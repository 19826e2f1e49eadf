package election

import (
	"fmt"
	"math"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// Each entry has its whole group.
const maxMembers = 1024

func tooManyMembers() *messages.Error {
	return messages.ErrFailed.With(fmt.Sprintf("a group may have %d members; remove old ones with mqadmin cleanBrokerMetadata", maxMembers))
}

func tooManyBrokers(limit int) *messages.Error {
	return messages.ErrFailed.With(fmt.Sprintf("the controller has maxBrokers (%d) already", limit))
}

// admit returns the group that a request is about.
func admit(request messages.Request, settings *messages.Settings) (name string, refusal *messages.Error) {
	names := kit.NameCheck{Limit: settings.MaxNameBytes}
	ids := 0
	switch r := request.(type) {
	case *messages.ControllerHeartbeat:
		name = r.Group
		names.Required("the cluster's name", r.Cluster)
		names.Required("the broker's address", r.Addr)
	case *messages.ClaimID:
		name = r.Group
		names.Required("the cluster's name", r.Cluster)
		names.Required("the check code", r.CheckCode)
	case *messages.RegisterID:
		name = r.Group
		names.Required("the broker's address", r.Addr)
	case *messages.AlterSyncSet:
		name, ids = r.Group, len(r.Set)
	case *messages.ElectMaster:
		name = r.Group
	case *messages.DesignateMaster:
		name = r.Group
	case *messages.RebuildGroup:
		name = r.Group
		names.Fits("the master's address", r.Registered.Addr)
	case *messages.CleanGroup:
		name, ids = r.Group, len(r.IDs)
	case *messages.ImportGroups:
		return "", CheckImport(r.Groups, settings)
	}
	if names.Required("the group's name", name); ids > maxMembers {
		return name, tooManyMembers()
	}
	return name, names.Err
}

// CheckImport returns nil for groups that a controller could hold.
func CheckImport(groups []messages.SyncState, settings *messages.Settings) *messages.Error {
	names, total := kit.NameCheck{Limit: settings.MaxNameBytes}, 0
	for _, g := range groups {
		if total += len(g.Members); len(g.Members) > maxMembers || len(g.Set) > maxMembers {
			return tooManyMembers()
		}
		names.Fits("a group's name", g.Name)
		names.Fits("a cluster's name", g.Cluster)
		for _, m := range g.Members {
			names.Fits("a broker's address", m.Addr)
		}
	}
	switch err := messages.ValidateGroups(groups); {
	case err != nil:
		return messages.ErrFailed.With(err.Error())
	case len(groups) == 0:
		return messages.ErrFailed.With("there is no group to import")
	case settings.MaxBrokers > 0 && total > settings.MaxBrokers:
		return messages.ErrFailed.With(fmt.Sprintf("there are %d members, more than maxBrokers (%d)", total, settings.MaxBrokers))
	}
	return names.Err
}

// blocked returns nil if a group may have new ids and elections.
func (v *View) blocked(name string) *messages.Error {
	if explanation := v.whyUntrusted(name); explanation != "" {
		return messages.ErrFailed.With("the controller's state of " + name + " is " + explanation)
	}
	return v.groups.Get(name).exhausted()
}

// exhausted keeps an epoch from wrapping around.
func (g *group) exhausted() *messages.Error {
	if g != nil && max(g.MasterEpoch, g.SetEpoch) == math.MaxInt32 {
		return messages.ErrFailed.With(g.Name + " has used up its epochs")
	}
	return nil
}
