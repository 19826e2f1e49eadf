package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// term identifies the time for which one broker holds one id without a break. It is never zero.
type term uint64

// member is a broker in a group. It is immutable once the group is in the tables.
type member struct {
	messages.Broker
	filterServers []string
	term          term
	termBeganAt   moment
	// aliveSince is the start of the time in which the broker is known to have been alive without a
	// break, which a restart of this server ends. It has no meaning for a provisional broker.
	aliveSince moment
}

func (m *member) key() BrokerKey { return BrokerKey{m.Cluster, m.Addr} }

func (m *member) isSecondHand() bool { return m.Via != "" }
func (m *member) isFirstHand() bool  { return m.Via == "" && !m.Provisional }

// continues reports whether m is the same broker in the same term as old, and no peer's claim has
// taken its place. old may be nil.
func (m *member) continues(old *member) bool {
	return old != nil && old.term == m.term && !m.isSecondHand()
}

func (m *member) equal(other *member) bool {
	if m == other {
		return true
	}
	return m.Broker == other.Broker && m.term == other.term && slices.Equal(m.filterServers, other.filterServers)
}

// group is the brokers that share a brokerName. A group in the tables is immutable, and has at least
// one member.
type group struct {
	name         string
	cluster      string
	zone         string
	actingMaster bool
	members      []*member // They are sorted by id.
	// follows names the peer from which the group's queues are copied, if there is one.
	follows string
}

func (g *group) clone() *group {
	clone := *g
	clone.members = slices.Clone(g.members)
	return &clone
}

// sameInRoutes reports whether a route shows the two groups in the same way. other may be nil.
func (g *group) sameInRoutes(other *group) bool {
	if other == nil || g.cluster != other.cluster || g.zone != other.zone || g.actingMaster != other.actingMaster {
		return false
	}
	return slices.EqualFunc(g.members, other.members, func(a, b *member) bool {
		return a == b || a.ID == b.ID && a.Addr == b.Addr && slices.Equal(a.filterServers, b.filterServers)
	})
}

func (g *group) equal(other *group) bool {
	if !g.sameInRoutes(other) {
		return false
	}
	return g.follows == other.follows && slices.EqualFunc(g.members, other.members, (*member).equal)
}

func (g *group) copyAttributes(other *group) {
	g.cluster, g.zone, g.actingMaster = other.cluster, other.zone, other.actingMaster
}

// all returns the members of a group that may be nil.
func (g *group) all() []*member {
	if g == nil {
		return nil
	}
	return g.members
}

func (g *group) find(match func(*member) bool) *member {
	if i := slices.IndexFunc(g.all(), match); i >= 0 {
		return g.members[i]
	}
	return nil
}

// holder returns the member with this id, or nil.
func (g *group) holder(id int64) *member { return g.find(func(m *member) bool { return m.ID == id }) }

// at returns the member with this address, or nil.
func (g *group) at(addr string) *member {
	return g.find(func(m *member) bool { return m.Addr == addr })
}

// lowest returns the member with the lowest id, which is the master if there is one.
func (g *group) lowest() *member { return g.members[0] }

// takesTopicsFrom reports whether a registration's topics count: those of the
// master, or of a slave that will have the lowest id. The group may be nil.
func (g *group) takesTopicsFrom(r *messages.RegisterBroker) bool {
	isLower := func(m *member) bool { return m.ID < r.ID && m.Addr != r.Addr }
	return r.ID == messages.MasterID || r.ActingMaster != messages.ActingMasterUnknown && g.find(isLower) == nil
}

func (g *group) add(m *member) {
	i, _ := slices.BinarySearchFunc(g.members, m.ID, func(m *member, id int64) int { return cmp.Compare(m.ID, id) })
	g.members = slices.Insert(g.members, i, m)
}

func (g *group) drop(m *member) {
	g.members = slices.DeleteFunc(g.members, func(other *member) bool { return other == m })
}

// describe fills out, reusing its memory.
func (g *group) describe(out *messages.Group, withFilterServers bool) {
	out.Name, out.Cluster, out.Zone, out.ActingMaster = g.name, g.cluster, g.zone, g.actingMaster
	out.Members = resize(out.Members, len(g.members))
	for i, m := range g.members {
		shown := &out.Members[i]
		*shown = messages.Member{ID: m.ID, Addr: m.Addr, FilterServers: shown.FilterServers[:0]}
		if withFilterServers && len(m.filterServers) > 0 {
			shown.FilterServers = append(shown.FilterServers, m.filterServers...)
		}
	}
}

// resize returns s with length n. It keeps the old elements, so that their slices can be reused too.
func resize[E any](s []E, n int) []E {
	if n > cap(s) {
		return append(s[:cap(s)], make([]E, n-cap(s))...)
	}
	return s[:n]
}
