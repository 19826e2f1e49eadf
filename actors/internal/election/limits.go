package election

import (
	"fmt"
	"math"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// maxMembers limits the size of an entry, which contains its whole group.
const maxMembers = 1024

func tooManyMembers() *messages.Error {
	return messages.ErrFailed.With(
		fmt.Sprintf("a group may have %d members; remove old ones with mqadmin cleanBrokerMetadata", maxMembers))
}

func tooManyBrokers(limit int) *messages.Error {
	return messages.ErrFailed.With(fmt.Sprintf("the controller has maxBrokers (%d) already", limit))
}

// validate checks a request's names and sizes, and returns the name of the group that it is about.
func validate(request messages.Request, settings *messages.Settings) (name string, refusal *messages.Error) {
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
	case *messages.GetSyncState:
		return r.Group, nil
	case *messages.ListMasters:
		return "", nil
	case *messages.ImportGroups:
		return "", CheckImport(r.Groups, settings)
	}
	names.Required("the group's name", name)
	if ids > maxMembers {
		return name, tooManyMembers()
	}
	return name, names.Err
}

// CheckImport returns why the groups cannot be imported, or nil if they can.
func CheckImport(groups []messages.SyncState, settings *messages.Settings) *messages.Error {
	names, total := kit.NameCheck{Limit: settings.MaxNameBytes}, 0
	for _, g := range groups {
		total += len(g.Members)
		if len(g.Members) > maxMembers || len(g.Set) > maxMembers {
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
		return messages.ErrFailed.With(
			fmt.Sprintf("there are %d members, more than maxBrokers (%d)", total, settings.MaxBrokers))
	}
	return names.Err
}

// checkUsable returns why a group can have no new ids or elections, or nil if it can.
func (v *View) checkUsable(name string) *messages.Error {
	if explanation := v.whyUntrusted(name); explanation != "" {
		return messages.ErrFailed.With("the controller's state of " + name + " is " + explanation)
	}
	return v.groups.Get(name).checkEpochsLeft()
}

// checkEpochsLeft refuses a change that would make an epoch overflow. g may be nil.
func (g *group) checkEpochsLeft() *messages.Error {
	if g != nil && max(g.MasterEpoch, g.SetEpoch) == math.MaxInt32 {
		return noEpochsLeft(g)
	}
	return nil
}

func noEpochsLeft(g *group) *messages.Error {
	return messages.ErrFailed.With(g.Name + " has used up its epochs")
}
