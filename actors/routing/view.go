// Package routing is the name server's routing rules, as a pure state machine.
//
// [Tables] takes requests and the time, and returns replies and things to do.
// It has no clock, goroutine, I/O or logger. A [View] is one immutable state of
// the tables, which any number of goroutines may read.
package routing

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// BrokerKey identifies a broker.
type BrokerKey struct{ Cluster, Addr string }

// Channel identifies the connection, or whatever else, that a broker
// registered through. Restored brokers have channel 0.
type Channel uint64

// Lease is a broker's hold on its place.
type Lease struct {
	Channel  Channel
	LastSeen time.Time
	Deadline time.Time
}

// liveness is kept apart from the groups, so that a heartbeat changes no route.
type liveness struct {
	Lease
	group string
}

// View is one state of the routing tables. The zero View is empty. Whatever
// its methods return is a copy.
type View struct {
	topics     cowMap[string, *layout]
	mappings   cowMap[string, *mappingSet]
	groups     cowMap[string, *group]
	brokers    cowMap[BrokerKey, *liveness]
	lastTenure tenure
	revision   uint64
	// regroupings counts the changes in how routes show a group.
	regroupings uint64
}

// Revision counts the changes that led to v. Heartbeats are not changes.
func (v *View) Revision() uint64 { return v.revision }

// TopicCount returns the number of topics.
func (v *View) TopicCount() int { return v.topics.size }

// Topics yields the topics' names, in no order.
func (v *View) Topics() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name := range v.topics.all() {
			if !yield(name) {
				return
			}
		}
	}
}

// Groups returns the groups, by name.
func (v *View) Groups() []messages.Group {
	groups := make([]messages.Group, v.groups.size)
	for i, g := range v.sortedGroups() {
		g.describe(&groups[i], false)
	}
	return groups
}

// Brokers returns the brokers, by group and id.
func (v *View) Brokers() []messages.Broker {
	brokers := make([]messages.Broker, 0, v.brokers.size)
	for _, g := range v.sortedGroups() {
		for _, m := range g.members {
			brokers = append(brokers, m.Broker)
		}
	}
	return brokers
}

// Lease returns a broker's lease, if it is registered.
func (v *View) Lease(broker BrokerKey) (Lease, bool) {
	if live := v.brokers.get(broker); live != nil {
		return live.Lease, true
	}
	return Lease{}, false
}

// BrokersOn returns the brokers whose latest registration came through channel.
func (v *View) BrokersOn(channel Channel) []BrokerKey {
	var keys []BrokerKey
	for key, live := range v.brokers.all() {
		if live.Channel == channel {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b BrokerKey) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Addr, b.Addr))
	})
	return keys
}

func (v *View) sortedGroups() []*group {
	groups := make([]*group, 0, v.groups.size)
	for _, g := range v.groups.all() {
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.name, b.name) })
	return groups
}

// member returns nil for an unknown broker.
func (v *View) member(broker BrokerKey) *member {
	if live := v.brokers.get(broker); live != nil {
		return v.groups.get(live.group).at(broker.Addr)
	}
	return nil
}
