package messages

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// SyncState is what the controller knows of a group. Over TCP, a reply has only the
// part that RocketMQ's protocol gives it.
type SyncState struct {
	isReply
	Name        string       `json:"name"`
	Cluster     string       `json:"cluster"`
	NextID      int64        `json:"nextId"`
	MasterID    int64        `json:"masterId"` // It is zero if there is none. The ids start at 1.
	MasterEpoch int32        `json:"masterEpoch"`
	Set         []int64      `json:"set"` // These members are in sync, says the master.
	SetEpoch    int32        `json:"setEpoch"`
	Members     []SyncMember `json:"members"`
	// Stale is set while something shows that this state is lost or out of date.
	Stale string `json:"stale,omitempty"`
	// Unconfirmed is set while this state may be older than the brokers', as after an
	// import. Awaited then has the members whose heartbeats the controller waits for.
	Unconfirmed bool    `json:"unconfirmed,omitempty"`
	Awaited     []int64 `json:"awaited,omitempty"`
	// NonMembers has the brokers that name this group, with an id that it has not given them.
	NonMembers []SyncMember `json:"nonMembers,omitempty"`
	// Obstacle says why the group could not fail over now, if it could not.
	Obstacle string `json:"obstacle,omitempty"`
}

// SyncMember is a broker as the controller knows it.
type SyncMember struct {
	ID    int64  `json:"id"`
	Addr  string `json:"addr"`
	Alive bool   `json:"alive,omitempty"`
	// IsUnknownToProxy is set in a status if a proxy checks other members, and not this live member.
	IsUnknownToProxy bool `json:"unknownToProxy,omitempty"`
	// HeardOnlyBy is set in a status if just one of several nodes hears this member. It is that node's id.
	HeardOnlyBy string `json:"heardOnlyBy,omitempty"`
}

// SyncStates answers [ListSyncStates].
type SyncStates struct {
	isReply
	Groups []SyncState
}

// RoleNotice tells a member of its group's new master (code 1008). It is for this module's own use. A
// controller sends it, and never serves it.
type RoleNotice struct {
	To    SyncMember
	Group SyncState
	// NotifiedSlaves is set only if To is the master. It has the addresses of the slaves that have answered
	// their own notices already, and so must be told where to copy from once To has its role.
	NotifiedSlaves []string
}

// NoticeProgress is how far a [RoleNotice] has got. It is for this module's own use.
type NoticeProgress int

// A notice that has been sent may then be obeyed or refused.
const (
	NoticeSent    NoticeProgress = iota
	NoticeObeyed                 // The broker has taken its role.
	NoticeRefused                // The broker will take its role when it next asks the controller.
)

// NoticeReplyTime is how long a broker gets to change its role and answer a [RoleNotice].
const NoticeReplyTime = 10 * time.Second

// Member returns the member with this id, or the zero SyncMember if there is none.
func (g *SyncState) Member(id int64) SyncMember {
	if i := slices.IndexFunc(g.Members, func(m SyncMember) bool { return m.ID == id }); i >= 0 {
		return g.Members[i]
	}
	return SyncMember{}
}

// FindObstacle returns the value for Obstacle, as far as the members and the set show
// it. allowsUnclean is the setting enableElectUncleanMaster.
func (g *SyncState) FindObstacle(allowsUnclean bool) string {
	isSpare := func(m SyncMember) bool { return m.Alive && m.ID != g.MasterID }
	switch {
	case g.MasterID == 0:
		return "it has no master"
	case !g.Member(g.MasterID).Alive:
		return "its master is dead, and has not been replaced"
	case !slices.ContainsFunc(g.Members, isSpare):
		return "no slave is alive"
	case !allowsUnclean && !slices.ContainsFunc(g.Set, func(id int64) bool { return isSpare(g.Member(id)) }):
		return "no live slave is in sync"
	}
	return ""
}

// ValidateGroups reports why no controller could have got to this state. It is for this module's own
// use.
func ValidateGroups(groups []SyncState) error {
	names := map[string]bool{}
	for _, g := range groups {
		if err := g.validate(); err != nil {
			return fmt.Errorf("the group %q: %w", g.Name, err)
		}
		if names[g.Name] {
			return fmt.Errorf("the group %q is there twice", g.Name)
		}
		names[g.Name] = true
	}
	return nil
}

func (g *SyncState) validate() error {
	const highestEpoch = math.MaxInt32 / 2
	ids := map[int64]bool{}
	for _, m := range g.Members {
		if m.ID < 1 || m.ID >= g.NextID || ids[m.ID] || m.Addr == "" {
			const format = "the member %d needs an addr, and an id of its own from 1 to below nextId (%d)"
			return fmt.Errorf(format, m.ID, g.NextID)
		}
		ids[m.ID] = true
	}
	switch {
	case g.Name == "" || g.Cluster == "" || len(g.Members) == 0:
		return errors.New("it needs a name, a cluster and members")
	case min(g.MasterEpoch, g.SetEpoch) < 0 || max(g.MasterEpoch, g.SetEpoch) > highestEpoch:
		return fmt.Errorf("its epochs must be from 0 to %d", highestEpoch)
	case slices.ContainsFunc(g.Set, func(id int64) bool { return !ids[id] }):
		return fmt.Errorf("its set %v has an id that is no member's", g.Set)
	case g.MasterID != 0 && !slices.Contains(g.Set, g.MasterID):
		return fmt.Errorf("its master %d is not in its set %v", g.MasterID, g.Set)
	case (g.MasterEpoch == 0) != (len(g.Set) == 0) || g.MasterEpoch > 0 && g.SetEpoch == 0:
		return errors.New("it needs a set, a setEpoch and a masterEpoch, or none of them if it has never had a master")
	}
	return nil
}
