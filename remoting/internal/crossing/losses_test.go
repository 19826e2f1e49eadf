package crossing

import (
	"reflect"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// form is how a way in writes messages.
type form string

const (
	inMemory form = "in memory"
	gateways form = "the gateway's msgpack"
	rocketMQ form = "RocketMQ's protocol"
	httpJSON form = "HTTP's JSON"
)

// loss names fields that a form does not carry, in some requests or in their replies.
type loss struct {
	form             form
	requests, fields string
	onlyIf           func(messages.Message) bool
}

// losses is all that may be lost on the way. The tests fail if any other field is lost, or if one of these is not.
var losses = []loss{
	// The stream is the watch, and is acknowledged by reading it.
	{httpJSON, "Watch", "Event.Watch", nil},
	// The server ignores it for every other filter.
	{rocketMQ, "ListTopics", "ListTopics.Cluster", listsNoCluster},
	// It is the address to which the notice is sent.
	{rocketMQ, "LowestIDChanged", "LowestIDChanged.To", nil},
	// The server sets these only in the reply to a lookup.
	{rocketMQ, "Watch", "Route.Ordered Route.OrderConf", nil},
	{rocketMQ, "GetClusters GetMembers", "Member.FilterServers Member.IsActing", nil},
	// RocketMQ's route has no place for it. ExplainRoute has it.
	{rocketMQ, "GetRoute", "Member.IsActing", nil},

	// RocketMQ's controller gives each reply only a part of a group's state. GetControllerStatus has the whole.
	{
		rocketMQ, "GetNextID ClaimID RegisterID GetSyncState ListSyncStates AlterSyncSet ElectMaster DesignateMaster",
		"SyncState.Stale SyncState.Unconfirmed SyncState.Awaited SyncState.NonMembers SyncState.Obstacle", nil,
	},
	{
		rocketMQ, "ClaimID RegisterID GetSyncState ListSyncStates AlterSyncSet ElectMaster DesignateMaster",
		"SyncState.NextID", nil,
	},
	{rocketMQ, "GetNextID ClaimID RegisterID GetSyncState AlterSyncSet", "SyncState.Members", nil},
	{rocketMQ, "GetNextID ClaimID AlterSyncSet", "SyncState.MasterID SyncState.MasterEpoch SyncState.masterAddr", nil},
	{rocketMQ, "GetNextID ClaimID", "SyncState.Set SyncState.SetEpoch", nil},
	{rocketMQ, "GetSyncState AlterSyncSet", "SyncState.Name SyncState.Cluster", nil},
	{rocketMQ, "ListSyncStates", "SyncState.Cluster", nil},
	{rocketMQ, "ListSyncStates ElectMaster DesignateMaster", "SyncMember.IsUnknownToProxy SyncMember.HeardOnlyBy", nil},
	{rocketMQ, "ElectMaster DesignateMaster", "SyncMember.Alive", nil},
	{rocketMQ, "ElectMaster DesignateMaster", "SyncState.Name SyncState.Cluster SyncState.Members", hasStayed},
	{rocketMQ, "RegisterID", "SyncState.MasterEpoch", hasNoMaster},
}

func listsNoCluster(m messages.Message) bool {
	r, ok := m.(*messages.ListTopics)
	return ok && r.Filter != messages.ClusterTopics
}

func hasStayed(m messages.Message) bool {
	r, ok := m.(*messages.Elected)
	return ok && r.Stayed
}

func hasNoMaster(m messages.Message) bool {
	r, ok := m.(*messages.SyncState)
	return ok && r.MasterID == 0
}

func (l loss) isAbout(f form, request reflect.Type) bool {
	return l.form == f && slices.Contains(strings.Fields(l.requests), request.Name())
}

// allowedLosses returns the fields that a form may lose of a message, which is a request or its reply.
func allowedLosses(f form, request reflect.Type, message messages.Message) (fields []string) {
	for _, l := range losses {
		if l.isAbout(f, request) && (l.onlyIf == nil || l.onlyIf(message)) {
			fields = append(fields, strings.Fields(l.fields)...)
		}
	}
	return fields
}

// judge describes the differences that are not allowed, and returns the allowed fields that have in fact been lost.
func judge(sent, got messages.Message, allowed []string) (faults, lost []string) {
	for _, d := range differences(sent, got) {
		i := slices.IndexFunc(d.fields, func(field string) bool { return slices.Contains(allowed, field) })
		if i < 0 {
			faults = append(faults, d.text)
		} else {
			lost = append(lost, d.fields[i])
		}
	}
	return faults, lost
}
