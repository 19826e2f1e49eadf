package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// These types are version 1 of the route snapshot, and deltas between peers use them too. They repeat
// the types in memory on purpose: those may change, but these may only gain fields that
// an earlier release can skip.

type storedTables struct {
	LastTerm uint64          `msgpack:"lastTerm"`
	Groups   []storedGroup   `msgpack:"groups"`
	Queues   []storedQueue   `msgpack:"queues"`
	Layouts  []storedLayout  `msgpack:"layouts"`
	Mappings []storedMapping `msgpack:"mappings"`

	// The first release neither writes nor reads the rest.
	Manual        map[string][]string `msgpack:"manual,omitempty"` // The key is a group.
	Commands      []storedCommand     `msgpack:"commands,omitempty"`
	ForgottenUpTo int64               `msgpack:"forgottenUpTo,omitempty"`
	ClockAhead    time.Duration       `msgpack:"clockAheadNanos,omitempty"`
	// IsCold says that the server may not have heard from every broker yet.
	IsCold bool `msgpack:"cold,omitempty"`
}

// storedChanges is how the tables differ from some storedTables that were saved earlier.
type storedChanges struct {
	// Topics lose their earlier queues and mappings.
	Topics []string `msgpack:"topics"`
	// Tables has the queues and mappings of only those topics, and everything else in full.
	Tables storedTables `msgpack:"tables"`
}

type storedCommand struct {
	Kind   uint8  `msgpack:"kind"`
	Topic  string `msgpack:"topic,omitempty"`
	Scope  string `msgpack:"scope,omitempty"`
	At     int64  `msgpack:"at"`
	IsWipe bool   `msgpack:"wipe,omitempty"`
	// Queue has the numbers of read and write queues, the permission and the system flag.
	Queue [4]int32 `msgpack:"queue"`
}

type storedGroup struct {
	Name         string         `msgpack:"name"`
	Cluster      string         `msgpack:"cluster"`
	Zone         string         `msgpack:"zone"`
	ActingMaster bool           `msgpack:"actingMaster"`
	Members      []storedMember `msgpack:"members"`
}

type storedMember struct {
	ID            int64    `msgpack:"id"`
	Cluster       string   `msgpack:"cluster"`
	Addr          string   `msgpack:"addr"`
	HAAddr        string   `msgpack:"haAddr"`
	Counter       int64    `msgpack:"counter"`
	StateVersion  int64    `msgpack:"stateVersion"`
	Timestamp     int64    `msgpack:"timestamp"`
	TimeoutNanos  int64    `msgpack:"timeoutNanos"`
	FilterServers []string `msgpack:"filterServers"`
	Term          uint64   `msgpack:"term"`
	TermBeganAt   int64    `msgpack:"joinedAt,omitempty"` // The first release lacks it.
}

type storedQueue struct {
	Group        string `msgpack:"group"`
	Read         int32  `msgpack:"read"`
	Write        int32  `msgpack:"write"`
	Perm         int32  `msgpack:"perm"`
	SysFlag      int32  `msgpack:"sysFlag"`
	SetBy        uint64 `msgpack:"setBy"`
	DeclaredPerm int32  `msgpack:"declaredPerm"`
}

type storedLayout struct {
	Topics []string `msgpack:"topics"`
	Queues []int32  `msgpack:"queues"` // These are positions in storedTables.Queues.
}

type storedMapping struct {
	Topic       string     `msgpack:"topic"`
	Group       string     `msgpack:"group"`
	Scope       string     `msgpack:"scope"`
	Epoch       int64      `msgpack:"epoch"`
	TotalQueues int32      `msgpack:"totalQueues"`
	Dirty       bool       `msgpack:"dirty"`
	Queues      [][2]int32 `msgpack:"queues"` // Each is a logical id and a physical id.
}

func (g *group) save() storedGroup {
	stored := storedGroup{Name: g.name, Cluster: g.cluster, Zone: g.zone, ActingMaster: g.actingMaster}
	for _, m := range g.members {
		stored.Members = append(stored.Members, storedMember{
			ID: m.ID, Cluster: m.Cluster, Addr: m.Addr, HAAddr: m.HAAddr,
			Counter: m.Version.Counter, StateVersion: m.Version.StateVersion, Timestamp: m.Version.Timestamp,
			TimeoutNanos: int64(m.Timeout), FilterServers: m.filterServers, Term: uint64(m.term),
			TermBeganAt: int64(m.termBeganAt),
		})
	}
	return stored
}

func (g storedGroup) withoutMembers() *group {
	return &group{name: g.Name, cluster: g.Cluster, zone: g.Zone, actingMaster: g.ActingMaster}
}

func (m storedMember) restore(group string) *member {
	return &member{
		Broker: messages.Broker{
			Cluster: m.Cluster, Group: group, ID: m.ID, Addr: m.Addr, HAAddr: m.HAAddr,
			Version: messages.DataVersion{Counter: m.Counter, StateVersion: m.StateVersion, Timestamp: m.Timestamp},
			Timeout: time.Duration(m.TimeoutNanos), Provisional: true,
		},
		filterServers: m.FilterServers, term: term(m.Term), termBeganAt: moment(m.TermBeganAt),
	}
}

func (q queue) save() storedQueue {
	return storedQueue{q.Group, q.ReadQueues, q.WriteQueues, q.Perm, q.SysFlag, uint64(q.setBy), q.declaredPerm()}
}

func (q storedQueue) restore() queue {
	return queue{
		Queue: messages.Queue{
			Group: q.Group, ReadQueues: q.Read, WriteQueues: q.Write, Perm: q.Perm, SysFlag: q.SysFlag,
		},
		origin: origin{setBy: term(q.SetBy), permChanges: q.Perm ^ q.DeclaredPerm},
	}
}

func (c command) save(key commandKey) storedCommand {
	numbers := [4]int32{c.queue.ReadQueues, c.queue.WriteQueues, c.queue.Perm, c.queue.SysFlag}
	return storedCommand{uint8(key.kind), key.topic, key.groupOrCluster, int64(c.at), c.isWipe, numbers}
}

func (c storedCommand) restore() (commandKey, command) {
	key := commandKey{commandKind(c.Kind), c.Topic, c.Scope}
	restored := command{at: moment(c.At), isWipe: c.IsWipe}
	if key.kind == registerCommand {
		restored.queue = messages.Queue{
			Group: c.Scope, ReadQueues: c.Queue[0], WriteQueues: c.Queue[1], Perm: c.Queue[2], SysFlag: c.Queue[3],
		}
	}
	return key, restored
}

func saveMapping(m messages.Mapping) storedMapping {
	stored := storedMapping{m.Topic, m.Group, m.Scope, m.Epoch, m.TotalQueues, m.Dirty, nil}
	for _, id := range m.Queues {
		stored.Queues = append(stored.Queues, [2]int32{id.Logical, id.Physical})
	}
	return stored
}

func (m storedMapping) restore() messages.Mapping {
	restored := messages.Mapping{
		Topic: m.Topic, Group: m.Group, Scope: m.Scope, Epoch: m.Epoch, TotalQueues: m.TotalQueues, Dirty: m.Dirty,
	}
	for _, id := range m.Queues {
		restored.Queues = append(restored.Queues, messages.QueueID{Logical: id[0], Physical: id[1]})
	}
	return restored
}
