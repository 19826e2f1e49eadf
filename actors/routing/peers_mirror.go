package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// Mirror is a copy of a peer's tables, which deltas keep up to date. Only one goroutine may use it at
// a time. The zero Mirror is empty.
type Mirror struct {
	// A broker is marked Provisional here unless the peer hears it first-hand. The tables have no
	// origins and no index of channels, so the routing rules must not run on them.
	tables Tables
}

// PeerSnapshot returns the Mirror as it is now, which later changes do not affect.
func (m *Mirror) PeerSnapshot() PeerSnapshot { return PeerSnapshot{view: m.tables.Freeze()} }

// ShareTopics lets the Mirror use the memory of the server's own View, if both have the same topics
// and queues. They nearly always do, since brokers register with every server. Without it, each peer
// would take as much memory as the server's own tables.
func (m *Mirror) ShareTopics(own *View) {
	t := &m.tables
	if t.topics.Len() != own.topics.Len() || len(cow.Changed(t.queueDigests, own.queueDigests)) > 0 {
		return
	}
	t.topics, t.layouts, t.placements, t.queueDigests = own.topics, own.layouts, own.placements, own.queueDigests
	t.epoch = max(t.epoch, own.epoch) + 1 // Otherwise a later delta could change the View's nodes in place.
}

// Apply takes the result of the peer's [View.DeltaSince]. After an error the Mirror may be half
// changed, so the caller must discard it.
func (m *Mirror) Apply(encoded []byte, now time.Time) error {
	d, err := codec.Decode[delta](encoded)
	if err != nil {
		return err
	}
	if d.Version != deltaVersion {
		return fmt.Errorf("its routes are in format %d, and this release reads %d", d.Version, deltaVersion)
	}
	for _, name := range d.GoneGroups {
		m.dropGroup(name)
	}
	// Drop all changed groups before adding any, since a broker may have moved from one to another.
	for _, g := range d.Groups {
		m.dropGroup(g.Group.Name)
	}
	for _, g := range d.Groups {
		if err := m.addGroup(g, now); err != nil {
			return err
		}
	}
	queues := make([]queueHandle, len(d.Queues))
	for i, q := range d.Queues {
		queues[i] = unique.Make(q.restore().Queue)
	}
	for _, p := range d.Patches {
		if err := m.patch(p, queues); err != nil {
			return err
		}
	}
	for _, topic := range d.RemappedTopics {
		m.tables.dropMappings(topic)
	}
	for _, mapping := range d.Mappings {
		m.tables.putMapping(mapping.restore())
	}
	for group, topics := range d.Manual {
		m.tables.setManual(group, topics)
	}
	m.tables.restoreCommands(d.Commands, d.ForgottenUpTo)
	if d.Now != 0 {
		m.tables.takesCommands, m.tables.clockAhead = true, time.Unix(0, d.Now).Sub(now)
	}
	return nil
}

func (m *Mirror) dropGroup(name string) {
	t := &m.tables
	for _, old := range t.groups.Get(name).all() {
		t.brokers.Delete(t.epoch, old.key())
	}
	t.groups.Delete(t.epoch, name)
}

func (m *Mirror) addGroup(d deltaGroup, now time.Time) error {
	t, g := &m.tables, d.Group.withoutMembers()
	for _, stored := range d.Group.Members {
		b := stored.restore(g.name)
		if !t.canAdd(g, b) {
			return fmt.Errorf("broker %q is repeated or invalid", b.Addr)
		}
		unheard, isUnheard := d.Unheard[b.Addr]
		live := &liveness{Lease: Lease{Deadline: now.Add(min(unheard.Left, b.Timeout))}, member: b}
		b.Provisional, b.aliveSince = isUnheard, moment(d.AliveSince)
		if unheard.Age != nil {
			live.knownAt = now.Add(-*unheard.Age)
		}
		g.add(b)
		t.brokers.Put(t.epoch, b.key(), live)
	}
	if len(g.members) == 0 || t.groups.Get(g.name) != nil {
		return fmt.Errorf("group %q is empty or repeated", g.name)
	}
	t.groups.Put(t.epoch, g.name, g)
	return nil
}

var errBadPatch = errors.New("a change of topics does not fit the routes that it sent before")

// patch checks a patch from the peer against the Mirror, and applies it.
func (m *Mirror) patch(d deltaPatch, queues []queueHandle) error {
	t := &m.tables
	topics := withoutRepeats(d.Topics)
	if len(topics) == 0 {
		return errBadPatch
	}
	from := t.topics.Get(topics[0])
	if slices.ContainsFunc(topics, func(topic string) bool { return t.topics.Get(topic) != from }) {
		return errBadPatch
	}
	p := make(patch, len(d.Queues))
	for i, n := range d.Queues {
		position, isRemoval := n, n < 0
		if isRemoval {
			position = ^n
		}
		if int(position) >= len(queues) {
			return errBadPatch
		}
		group := queues[position].Value().Group
		if at, found := from.search(group); found {
			p[i].from = from.queues[at]
		}
		if !isRemoval {
			p[i].to = queues[position]
		}
		isOutOfOrder := i > 0 && p[i-1].group() >= group
		if p[i].from == p[i].to || isOutOfOrder {
			return errBadPatch
		}
	}
	t.applyPatch(topics, from, p)
	return nil
}

// AddGroup adds a group that was read from a peer that sends no deltas, such as Java's server. Such a
// peer does not say which brokers it hears, so it claims none.
func (m *Mirror) AddGroup(g messages.Group, now time.Time) error {
	const timeout = messages.DefaultBrokerTimeout
	d := deltaGroup{
		Group:   storedGroup{Name: g.Name, Cluster: g.Cluster, Zone: g.Zone, ActingMaster: g.ActingMaster},
		Unheard: map[string]deltaUnheard{},
	}
	for _, b := range g.Members {
		stored := storedMember{ID: b.ID, Cluster: g.Cluster, Addr: b.Addr, TimeoutNanos: int64(timeout)}
		d.Group.Members = append(d.Group.Members, stored)
		d.Unheard[b.Addr] = deltaUnheard{Left: timeout}
	}
	return m.addGroup(d, now)
}

// AddRoute adds a route that was read from a peer that sends no deltas. It ignores a topic that the
// Mirror already has.
func (m *Mirror) AddRoute(topic string, route *messages.Route) {
	t := &m.tables
	if len(route.Queues) == 0 || t.topics.Get(topic) != nil {
		return
	}
	queues := slices.Clone(route.Queues)
	slices.SortFunc(queues, func(a, b messages.Queue) int { return cmp.Compare(a.Group, b.Group) })
	queues = slices.CompactFunc(queues, func(a, b messages.Queue) bool { return a.Group == b.Group })
	handles := make([]queueHandle, len(queues))
	for i, q := range queues {
		handles[i] = unique.Make(q)
	}
	t.moveTopics([]string{topic}, nil, t.layoutOf(handles))
	for _, mapping := range route.Mappings {
		mapping.Topic = topic
		t.putMapping(mapping)
	}
}

// Agrees reports whether v and the peer have the same brokers and queues.
func (p PeerSnapshot) Agrees(v *View) bool {
	if v.groups.Len() != p.view.groups.Len() || v.topics.Len() != p.view.topics.Len() {
		return false
	}
	for name, g := range v.groups.All() {
		if !g.sameInRoutes(p.view.groups.Get(name)) || !v.hasSameQueues(p.view, name) {
			return false
		}
	}
	return true
}
