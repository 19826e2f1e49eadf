package messages

import (
	"context"
	"time"
)

// The controller decides which broker of a group is the master. Its requests need
// enableControllerInNamesrv, and travel on a port of their own. A node that is not the
// leader answers only ControllerHeartbeat, GetControllerMeta, GetControllerStatus and ListHeard.
//
// A change is answered once a majority of the nodes has it on disk, so the replies
// about different groups may come in any order.
var controllerRequests = []Declaration{
	read[GetControllerMeta, ControllerMeta](RoleRead, OwnerController),
	read[GetControllerStatus, ControllerStatus](RoleRead, OwnerController),
	read[GetSyncState, SyncState](RoleRead, OwnerController).mayWait(),
	read[ListSyncStates, SyncStates](RoleRead, OwnerController).long(),
	read[ListHeard, Heard](RoleRead, OwnerController),
	write[ListMasters, Masters](RoleRead, OwnerController),
	read[GetNextID, SyncState](RoleBroker, OwnerController),
	write[ControllerHeartbeat, Done](RoleBroker, OwnerController).registers(),
	write[ClaimID, SyncState](RoleBroker, OwnerController),
	write[RegisterID, SyncState](RoleBroker, OwnerController),
	write[AlterSyncSet, SyncState](RoleBroker, OwnerController),
	write[ElectMaster, Elected](RoleBroker, OwnerController),
	command[DesignateMaster, Elected](OwnerController),
	command[CleanGroup, Done](OwnerController),
	command[ImportGroups, Done](OwnerController),
	command[RebuildGroup, Rebuilt](OwnerController),
}

// The controller's kinds of error.
const (
	ErrWrongMasterEpoch Code = 2000
	ErrWrongSetEpoch    Code = 2001
	ErrNotMaster        Code = 2002 // Only the master may change the set.
	ErrUnknownMember    Code = 2003
	ErrNoMaster         Code = 2004 // An election for [AnyID] has left the group without one.
	ErrNoID             Code = 2005 // A heartbeat came from a broker that has none yet.
	ErrNotAlive         Code = 2006
	ErrNotLeader        Code = 2007
	ErrUnknownGroup     Code = 2008
	ErrCannotClean      Code = 2009
	ErrNotRegistered    Code = 2010 // The group or the id has not been claimed.
	ErrNoCandidate      Code = 2012
	ErrBadSet           Code = 2013
	ErrIDTaken          Code = 2014
)

// AnyID is the ID of an [ElectMaster] that asks for the best candidate. If there is none, the
// group is left without a master.
const AnyID = -1

// ControllerHeartbeat keeps a broker alive on one node, until its timeout passes or
// its session ends (code 904). The reply is [*Done].
type ControllerHeartbeat struct {
	isRequest
	Cluster, Group, Addr string
	ID                   int64
	Timeout              time.Duration // Zero means 10 s.
	// The winner of an election has the highest Epoch, which is the last in its log,
	// then the highest MaxOffset, and then the lowest Priority.
	Epoch     int32
	MaxOffset int64
	Priority  int32
}

// GetNextID asks which id a new broker should claim (code 1012). The reply is a
// [*SyncState] with NextID.
type GetNextID struct {
	isRequest
	Cluster, Group string
}

// ClaimID makes a broker a member of its group, for life (code 1013). The reply is
// [*SyncState]; [ErrIDTaken] if another check code holds the id.
type ClaimID struct {
	isRequest
	Cluster, Group string
	ID             int64
	CheckCode      string // It is the broker's address, a semicolon, and something unique.
}

// RegisterID is sent by a member that has started (code 1003). The reply is a
// [*SyncState] that has a master only if that is alive.
type RegisterID struct {
	isRequest
	Cluster, Group, Addr string
	ID                   int64
}

// GetSyncState asks for a group's master and set (code 1004). The reply is [*SyncState].
// While a running master is being replaced, it waits for up to 2 s, and then fails with [ErrFailed].
type GetSyncState struct {
	isRequest
	Group string
}

// ListSyncStates asks for some groups, or with no names for all (code 1006). The
// reply is [*SyncStates].
type ListSyncStates struct {
	isRequest
	Groups []string
}

// AlterSyncSet is how a master says which members are in sync with it (code 1001).
// The epochs must be the current ones. The reply is [*SyncState].
type AlterSyncSet struct {
	isRequest
	Group                 string
	MasterID              int64
	MasterEpoch, SetEpoch int32
	Set                   []int64
}

// ElectMaster holds an election (code 1002). ID wins only a group's first one. The
// reply is [*Elected].
type ElectMaster struct {
	isRequest
	Cluster, Group string
	ID             int64
}

// DesignateMaster makes ID the master, if it is a candidate (code 1002). The reply is
// [*Elected].
type DesignateMaster struct {
	isRequest
	Cluster, Group string
	ID             int64
	// Unclean makes any live member a candidate in this one election. The other members
	// then drop the messages that it lacks. Java's controller ignores it.
	Unclean bool
}

// Elected answers an election.
type Elected struct {
	isReply
	Group  SyncState
	Stayed bool // The master is the same, and so are the epochs.
}

// CleanGroup removes some members, or with no ids the whole group (code 1011). The
// reply is [*Done].
type CleanGroup struct {
	isRequest
	Cluster, Group string
	IDs            []int64
	EvenIfAlive    bool
}

// ImportGroups fills a controller that has never held a group (code 21908). The reply
// is [*Done]. Java's controller has no such request.
type ImportGroups struct {
	isRequest
	Groups []SyncState
}

// GetSyncState sends [GetSyncState].
func (api API) GetSyncState(ctx context.Context, group string) (*SyncState, error) {
	return ask[*SyncState](ctx, api, &GetSyncState{Group: group})
}

// ListSyncStates sends [ListSyncStates].
func (api API) ListSyncStates(ctx context.Context, groups ...string) (*SyncStates, error) {
	return ask[*SyncStates](ctx, api, &ListSyncStates{Groups: groups})
}

// GetNextID sends [GetNextID].
func (api API) GetNextID(ctx context.Context, cluster, group string) (*SyncState, error) {
	return ask[*SyncState](ctx, api, &GetNextID{Cluster: cluster, Group: group})
}

// DesignateMaster sends [DesignateMaster].
func (api API) DesignateMaster(ctx context.Context, cluster, group string, id int64) (*Elected, error) {
	return ask[*Elected](ctx, api, &DesignateMaster{Cluster: cluster, Group: group, ID: id})
}
