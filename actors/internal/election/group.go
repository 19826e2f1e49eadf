package election

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// group is the replicated state of the brokers that share a brokerName. It is immutable. It is
// encoded as it is in Raft's log and snapshots, so existing fields must keep their encoding.
type group struct {
	Name    string `msgpack:"name"`
	Cluster string `msgpack:"cluster"`
	// Revision is the View's revision at the group's last change.
	Revision uint64 `msgpack:"revision"`
	NextID   int64  `msgpack:"nextId"`
	// Members is sorted by id.
	Members []member `msgpack:"members"`
	// Master is the master's id, or zero if there is no master.
	Master      int64 `msgpack:"master"`
	MasterEpoch int32 `msgpack:"masterEpoch"`
	// Set is the in-sync set, as sorted ids.
	Set      []int64 `msgpack:"set"`
	SetEpoch int32   `msgpack:"setEpoch"`
	// Unconfirmed is set while this state may be older than what the brokers know.
	Unconfirmed bool `msgpack:"unconfirmed,omitempty"`
	// Excused lists the members of an unconfirmed group that an operator has said not to wait for.
	Excused []int64 `msgpack:"excused,omitempty"`
	// IsMasterAssumed is set if the group was confirmed with its stored master on the evidence of
	// heartbeats alone. Those do not show a failover after which no message was sent, so another
	// member may be the real master.
	IsMasterAssumed bool `msgpack:"masterAssumed,omitempty"`
	// Shortened lists the members of the set that were seen to have lost messages. It is kept until
	// the next election, because the brokers whose logs showed the loss may be down by then.
	Shortened []int64 `msgpack:"shortened,omitempty"`
}

type member struct {
	ID   int64  `msgpack:"id"`
	Addr string `msgpack:"addr"`
	// CheckCode lets a broker repeat its claim of the id. It is empty after an import.
	CheckCode string `msgpack:"checkCode"`
}

func (g *group) position(id int64) (int, bool) {
	return slices.BinarySearchFunc(g.Members, id, func(m member, id int64) int { return cmp.Compare(m.ID, id) })
}

// member returns the member with this id, if there is one. g may be nil.
func (g *group) member(id int64) (member, bool) {
	if g != nil {
		if i, found := g.position(id); found {
			return g.Members[i], true
		}
	}
	return member{}, false
}

// withMember returns a copy of g in which m is added, or replaces the member with its id.
func (g *group) withMember(m member) *group {
	next := *g
	next.Members, next.NextID = slices.Clone(g.Members), max(g.NextID, m.ID+1)
	if i, found := g.position(m.ID); found {
		next.Members[i] = m
	} else {
		next.Members = slices.Insert(next.Members, i, m)
	}
	return &next
}

func (g *group) isInSet(id int64) bool { return slices.Contains(g.Set, id) }

func sortedSet(ids []int64) []int64 { return slices.Compact(slices.Sorted(slices.Values(ids))) }

// imported converts exported groups. They are unconfirmed, since the export may be old.
func imported(states []messages.SyncState) (groups []*group) {
	for _, s := range states {
		g := &group{
			Name: s.Name, Cluster: s.Cluster, NextID: s.NextID,
			Master: s.MasterID, MasterEpoch: s.MasterEpoch, Set: sortedSet(s.Set), SetEpoch: s.SetEpoch,
		}
		for _, m := range s.Members {
			g.Members = append(g.Members, member{ID: m.ID, Addr: m.Addr})
		}
		slices.SortFunc(g.Members, func(a, b member) int { return cmp.Compare(a.ID, b.ID) })
		groups = append(groups, g.asUnconfirmed())
	}
	return groups
}

func (g *group) broker(m member) Broker { return Broker{g.Cluster, g.Name, m.ID, m.Addr} }

// has reports whether b is a member. g may be nil.
func (g *group) has(b Broker) bool {
	m, hasID := g.member(b.ID)
	return hasID && g.broker(m) == b
}
