package routing

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// BrokerKey identifies a broker.
type BrokerKey struct{ Cluster, Addr string }

// Channel identifies the connection or other session that a broker registered through. Brokers that
// were restored from disk or inherited from a peer have channel 0.
type Channel uint64

// Lease says how long a broker stays registered unless it is heard from again.
type Lease struct {
	Channel  Channel
	LastSeen time.Time
	Deadline time.Time
}

// liveness is a broker's lease and related state. It is kept apart from the groups, so that a
// heartbeat changes no route.
type liveness struct {
	Lease
	member *member
	// unheard is set for a provisional broker that has sent nothing yet, and so may be dead.
	unheard bool
	// knownAt is when an unheard broker was last known to be alive. If it is zero, the time is
	// unknown and no peer can overrule it.
	knownAt time.Time
	// lost is set for a second-hand broker whose end this server may have seen.
	lost lostContact
}

// View is one state of the routing tables. The zero View is empty. Whatever
// its methods return is a copy.
type View struct {
	topics   cow.Map[string, *layout]
	mappings cow.Map[string, *mappingSet] // The key is a topic.
	groups   cow.Map[string, *group]
	brokers  cow.Map[BrokerKey, *liveness]
	origins  cow.Map[string, origins]          // The key is a group.
	manual   cow.Map[string, cow.Set[string]]  // It has each group's manual topics.
	copied   cow.Map[BrokerKey, *copiedTopics] // It has the topics that each slave has declared.
	peers    []peer                            // They are sorted by name. Change one only through editPeer.

	commands      cow.Map[commandKey, command]
	forgottenUpTo moment
	lastMoment    moment        // It is the latest that this server has given out or been told of.
	clockAhead    time.Duration // The set's clock is this far ahead of this server's.
	takesCommands bool          // It is set in a Mirror, unless the peer's release is from before them.

	// These indexes let a change visit only the entries that it concerns.
	layouts      cow.Map[digest, usedLayout]
	placements   placements
	queueDigests cow.Map[string, uint64] // The key is a group.
	brokersOn    cow.Map[Channel, cow.Set[BrokerKey]]
	// earlyMappings has, for each group, the topics whose mappings arrived before the topic did.
	earlyMappings cow.Map[string, cow.Set[string]]

	epoch        cow.Epoch
	mappingCount int
	lastTerm     term
	revision     uint64
	// groupChanges counts the changes to groups that a route can show. It is part of a [Stamp].
	groupChanges uint64
	// urgentChanges counts the brokers that were lost and the commands that were recorded.
	urgentChanges uint64
}

// Revision counts the changes that led to v. Heartbeats are not changes.
func (v *View) Revision() uint64 { return v.revision }

// TopicCount returns the number of topics.
func (v *View) TopicCount() int { return v.topics.Len() }

// SecondHandCount returns the number of brokers that are known only through a peer.
func (v *View) SecondHandCount() int { return v.brokersOn.Get(PeerChannel).Len() }

// Topics yields the topics' names, in no order.
func (v *View) Topics() iter.Seq[string] { return v.topics.Keys() }

// Groups returns the groups, sorted by name.
func (v *View) Groups() []messages.Group {
	groups := make([]messages.Group, v.groups.Len())
	for i, g := range v.sortedGroups() {
		g.describe(&groups[i], false)
	}
	return groups
}

// Brokers returns the brokers, sorted by group and id.
func (v *View) Brokers() []messages.Broker {
	brokers := make([]messages.Broker, 0, v.brokers.Len())
	for _, g := range v.sortedGroups() {
		for _, m := range g.members {
			brokers = append(brokers, m.Broker)
		}
	}
	return brokers
}

// Lease returns a broker's lease, if it is registered.
func (v *View) Lease(broker BrokerKey) (Lease, bool) {
	if live := v.brokers.Get(broker); live != nil {
		return live.Lease, true
	}
	return Lease{}, false
}

// Master returns the broker that is registered as a group's id 0. It leaves out a
// provisional one, which may have been replaced long ago.
func (v *View) Master(group string) messages.RegisteredMaster {
	m := v.groups.Get(group).holder(messages.MasterID)
	if m == nil || m.Provisional {
		return messages.RegisteredMaster{}
	}
	return messages.RegisteredMaster{Addr: m.Addr, Epoch: m.Version.StateVersion}
}

// BrokersOn returns the brokers whose latest registration came through channel.
func (v *View) BrokersOn(channel Channel) []BrokerKey {
	return slices.SortedFunc(v.brokersOn.Get(channel).Keys(), func(a, b BrokerKey) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Addr, b.Addr))
	})
}

func (v *View) sortedGroups() []*group {
	groups := make([]*group, 0, v.groups.Len())
	for _, g := range v.groups.All() {
		groups = append(groups, g)
	}
	slices.SortFunc(groups, func(a, b *group) int { return cmp.Compare(a.name, b.name) })
	return groups
}

// member returns a broker's entry in its group, or nil for an unknown broker.
func (v *View) member(broker BrokerKey) *member {
	if live := v.brokers.Get(broker); live != nil {
		return live.member
	}
	return nil
}

// HasGroup reports whether a group has any broker.
func (v *View) HasGroup(name string) bool { return v.groups.Get(name) != nil }

// LastHeard returns when this server last heard from a broker. It returns the zero time for one that
// is unknown, second-hand, or silent since it was restored.
func (v *View) LastHeard(broker BrokerKey) time.Time {
	if live := v.brokers.Get(broker); live != nil && !live.unheard && !live.member.isSecondHand() {
		return live.LastSeen
	}
	return time.Time{}
}

// HasUnheardBrokers reports whether any restored broker has been silent since.
func (v *View) HasUnheardBrokers() bool {
	for _, live := range v.brokers.All() {
		if live.unheard {
			return true
		}
	}
	return false
}
