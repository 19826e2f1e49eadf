package protocol

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var (
	syncMembers = []messages.SyncMember{{ID: 1, Addr: "a"}, {ID: 2, Addr: "b"}}
	syncState   = messages.SyncState{
		Name: "g", MasterID: 1, MasterEpoch: 3, Set: []int64{1}, SetEpoch: 4, Members: syncMembers,
	}
	ofMaster = messages.SyncState{
		MasterID: 1, MasterEpoch: 3, Set: []int64{1}, SetEpoch: 4, Members: syncMembers[:1],
	}
	node = messages.ControllerNode{ID: "n0", Addr: "h:1"}
)

var controllerExchanges = []exchange{
	{
		&messages.ControllerHeartbeat{
			Cluster: "c", Group: "g", Addr: "a", ID: 1, Timeout: time.Second, Epoch: -1, MaxOffset: 1 << 40,
			Priority: 2,
		},
		done,
	},
	{
		&messages.GetControllerMeta{},
		&messages.ControllerMeta{Name: "n", IsLeader: true, Leader: node, Nodes: []messages.ControllerNode{node}},
	},
	{
		&messages.GetControllerStatus{Brief: true},
		&messages.ControllerStatus{Self: "n0", Groups: []messages.SyncState{syncState}},
	},
	{&messages.GetNextID{Cluster: "c", Group: "g"}, &messages.SyncState{Name: "g", Cluster: "c", NextID: 2}},
	{
		&messages.ClaimID{Cluster: "c", Group: "g", ID: 1, CheckCode: "a;"},
		&messages.SyncState{Name: "g", Cluster: "c"},
	},
	{&messages.RegisterID{Cluster: "c", Group: "g", ID: 1, Addr: "a"}, &ofMaster},
	{&messages.GetSyncState{Group: "g"}, &ofMaster},
	{&messages.ListSyncStates{Groups: []string{"g"}}, &messages.SyncStates{Groups: []messages.SyncState{syncState}}},
	{
		&messages.AlterSyncSet{Group: "g", MasterID: 1, Set: []int64{1}},
		&messages.SyncState{Set: []int64{1}, SetEpoch: 2},
	},
	{&messages.ElectMaster{Group: "g", ID: 1}, &messages.Elected{Group: ofMaster, Stayed: true}},
	{&messages.DesignateMaster{Group: "g", ID: 1}, &messages.Elected{Group: syncState}},
	{&messages.DesignateMaster{Group: "g", ID: 1, Unclean: true}, &messages.Elected{Group: syncState}},
	{
		&messages.RebuildGroup{Group: "g", DryRun: true},
		&messages.Rebuilt{Group: syncState, Brokers: []messages.BrokerReport{{ID: 1}}},
	},
	{&messages.CleanGroup{Group: "g", IDs: []int64{1, 2}}, done},
	{&messages.ImportGroups{Groups: []messages.SyncState{syncState}}, done},
}

func TestTheControllersExchanges(t *testing.T) {
	for _, x := range controllerExchanges {
		want, wantReply := x.request, x.reply
		_, e, err := WriteRequest(want)
		require.NoError(t, err)
		f := decoded(t, encoded(t, want, wire.Binary))
		request, refusal := e.ReadRequest(f, limits)
		require.Nil(t, refusal)
		require.Equal(t, want, request)
		reply, err := e.ReadReply(decoded(t, e.AppendReply(nil, f.Ticket(), wantReply)))
		require.NoError(t, err)
		require.Equal(t, wantReply, reply)
	}
}

func FuzzControllerFrame(f *testing.F) {
	for _, e := range controllerExchanges {
		f.Add(encoded(f, e.request, wire.JSON))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		frame := new(wire.Frame)
		if frame.Decode(data, limits.MaxDepth) != nil {
			return
		}
		for _, e := range ControllerEntries() {
			if request, refusal := e.ReadRequest(frame, limits); refusal == nil {
				require.NotEmpty(t, encoded(t, request, wire.JSON))
			} else {
				require.NotEmpty(t, refusal.Cause)
			}
		}
	})
}
