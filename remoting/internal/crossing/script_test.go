package crossing

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	cluster = "集群"
	text    = "\"a\\b\"\n😀"
)

// brokerAddrs are ports that the test holds, since the server may dial a broker.
type brokerAddrs struct{ master, slave, lost, spare string }

// script returns a history that fills the replies, with each request in it. Brokers join, one group is lost, another
// has an acting master, and the controller holds elections.
func script(at brokerAddrs) []messages.Request {
	version := messages.DataVersion{Counter: 1 << 62, StateVersion: 2, Timestamp: 3}
	broker := func(group string, id int64, addr string) *messages.RegisterBroker {
		return &messages.RegisterBroker{
			Cluster: cluster, Group: group, ID: id, Addr: addr, HAAddr: at.spare, Zone: "z", Timeout: time.Hour,
			ActingMaster: messages.ActingMasterOn, Version: version, FilterServers: []string{at.spare},
			Topics: []messages.TopicConfig{
				{Name: "t", ReadQueues: 1, WriteQueues: 2, Perm: 6, SysFlag: 1}, {Name: "static", Perm: 6},
			},
			Mappings: []messages.Mapping{{
				Topic: "static", Epoch: 4, TotalQueues: 2, Dirty: true,
				Queues: []messages.QueueID{{Logical: 1, Physical: 5}},
			}},
		}
	}
	heartbeat := func(id int64, addr string) *messages.ControllerHeartbeat {
		return &messages.ControllerHeartbeat{
			Cluster: cluster, Group: "g", ID: id, Addr: addr, Timeout: time.Hour, Epoch: -1,
		}
	}
	page := messages.Page{Search: "s", Offset: 1, Limit: 2}
	return []messages.Request{
		&messages.UpdateSettings{Changes: map[string]string{"orderMessageEnable": "true"}},
		&messages.UpdateSettings{Changes: map[string]string{"listenPort": "1"}},
		&messages.GetSettings{},
		&messages.PutKV{Namespace: messages.OrderNamespace, Key: "t", Value: "a:2"},
		&messages.PutKV{Namespace: messages.DrainedNamespace, Key: "a", Value: text},
		&messages.PutKV{Namespace: "n", Key: text, Value: text},
		&messages.PutKV{Namespace: "n", Key: "k"},
		&messages.DeleteKV{Namespace: "n", Key: "k"},
		&messages.WriteKV{Writes: []messages.KVWrite{
			{Namespace: "n", Key: "a", Value: text}, {Namespace: "n", Key: "b"},
			{Namespace: "n", Key: "c", Deletes: true},
		}},
		&messages.WriteKV{},
		&messages.GetKV{Namespace: "n", Key: text},
		&messages.GetKV{Namespace: "n", Key: "k"},
		&messages.ListKV{Namespace: "n"},
		&messages.ListNamespaces{},

		broker("a", 0, at.master),
		broker("a", 1, at.slave),
		broker("lost", 0, at.lost),
		&messages.Heartbeat{Cluster: cluster, Group: "a", Addr: at.master},
		&messages.QueryDataVersion{Cluster: cluster, Group: "a", Addr: at.master, Version: version},
		&messages.RegisterTopic{Topic: "u", Queues: []messages.Queue{{Group: "a", ReadQueues: 3, Perm: 4, SysFlag: 2}}},
		&messages.WipeWritePerm{Group: "lost"},
		&messages.GetRoute{Topic: "static", Zone: "z"},
		&messages.GetFleet{},
		&messages.AddWritePerm{Group: "lost"},
		&messages.UnregisterBroker{Cluster: cluster, Group: "lost", Addr: at.lost},
		&messages.GetClusters{},
		&messages.GetMembers{Cluster: cluster, Group: "a"},
		&messages.ListTopics{Filter: messages.ClusterTopics, Cluster: cluster},
		&messages.ListTopics{Filter: messages.UnitSubscribedTopics},
		&messages.FindTopics{Cluster: cluster, Group: "a", Stranded: true},
		&messages.ExplainGroup{Group: "a"},
		&messages.DeleteTopic{Topic: "u", Cluster: cluster},
		&messages.UnregisterBroker{Cluster: cluster, Group: "a", Addr: at.master},
		&messages.GetRoute{Topic: "t"},
		&messages.ExplainRoute{Topic: "t", Zone: "z"},
		&messages.GetFleet{},
		&messages.ForgetGroup{Group: "lost"},

		&messages.ImportGroups{Groups: []messages.SyncState{{
			Name: "old", Cluster: cluster, NextID: 3, MasterID: 1, MasterEpoch: 5, Set: []int64{1}, SetEpoch: 6,
			Members: []messages.SyncMember{{ID: 1, Addr: at.lost}, {ID: 2, Addr: at.spare}},
		}}},
		&messages.GetControllerMeta{},
		&messages.GetNextID{Cluster: cluster, Group: "g"},
		&messages.ClaimID{Cluster: cluster, Group: "g", ID: 1, CheckCode: at.master + ";1"},
		&messages.ClaimID{Cluster: cluster, Group: "g", ID: 2, CheckCode: at.slave + ";2"},
		&messages.RegisterID{Cluster: cluster, Group: "g", ID: 1, Addr: at.master},
		heartbeat(1, at.master),
		&messages.ElectMaster{Cluster: cluster, Group: "g", ID: 1},
		&messages.RegisterID{Cluster: cluster, Group: "g", ID: 2, Addr: at.slave},
		heartbeat(2, at.slave),
		&messages.AlterSyncSet{Group: "g", MasterID: 1, MasterEpoch: 1, SetEpoch: 1, Set: []int64{1, 2}},
		&messages.DesignateMaster{Cluster: cluster, Group: "g", ID: 2},
		&messages.DesignateMaster{Cluster: cluster, Group: "g", ID: 1, Unclean: true},
		&messages.GetSyncState{Group: "g"},
		&messages.ListSyncStates{},
		&messages.ListHeard{Group: "g"},
		&messages.ListMasters{Group: "g"},
		&messages.RebuildGroup{Group: "g", DryRun: true},
		&messages.CleanGroup{Cluster: cluster, Group: "g", IDs: []int64{2}, EvenIfAlive: true},
		&messages.GetControllerStatus{},

		&messages.ListAudit{},
		&messages.ListAudit{Page: page, Kinds: []messages.AuditKind{messages.AuditJoined, messages.AuditLeft}},
		&messages.ListClients{Kind: messages.KindCommand},
		&messages.ListMissingTopics{Page: messages.Page{Search: "missing"}},
		&messages.GetStatus{},
		&messages.GetHealth{},
	}
}

// watches are started after the script.
var watches = []*messages.Watch{
	{Subject: messages.SubjectBrokers},
	{Subject: messages.SubjectTopics, Topics: []string{"static", "t"}},
	{Subject: messages.SubjectKV, Namespace: "n"},
	{Subject: messages.SubjectLookups},
}
