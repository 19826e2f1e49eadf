package routing

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// Mirror is a copy of a peer's tables, kept by the goroutine that follows that
// peer. The zero Mirror is empty.
type Mirror struct {
	// A broker is Provisional here unless the peer hears it first-hand. There are no
	// origins, and nothing is looked up.
	tables Tables
}

// PeerSnapshot returns the Mirror as it is now, which later changes do not affect.
func (m *Mirror) PeerSnapshot() PeerSnapshot { return PeerSnapshot{view: m.tables.Freeze()} }

// Apply takes the result of [View.DeltaSince]. After an error, drop the Mirror.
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
	for _, g := range d.Groups { // All first, since a broker may have moved between two.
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
	for _, topic := range d.Remapped {
		m.tables.dropMappings(topic)
	}
	for _, mapping := range d.Mappings {
		m.tables.storeMapping(mapping.restore())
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
	g.amendments = d.Amendments
	for _, saved := range d.Group.Members {
		b := saved.restore(g.name)
		if !t.admits(g, b) {
			return fmt.Errorf("broker %q is repeated or invalid", b.Addr)
		}
		unheard, isUnheard := d.Unheard[b.Addr]
		live := &liveness{Lease: Lease{Deadline: now.Add(min(unheard.Left, b.Timeout))}, member: b}
		if b.Provisional = isUnheard; unheard.Age != nil {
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

var errMisfit = errors.New("a change of topics does not fit the routes that it sent before")

func (m *Mirror) patch(d deltaPatch, queues []queueHandle) error {
	t, topics := &m.tables, slices.Compact(slices.Sorted(slices.Values(d.Topics)))
	if len(topics) == 0 {
		return errMisfit
	}
	from, p := t.topics.Get(topics[0]), make(patch, len(d.Queues))
	if slices.ContainsFunc(topics, func(topic string) bool { return t.topics.Get(topic) != from }) {
		return errMisfit
	}
	for i, n := range d.Queues {
		if int(max(n, ^n)) >= len(queues) {
			return errMisfit
		}
		q := queues[max(n, ^n)]
		if at, found := from.search(q.Value().Group); found {
			p[i].from = from.queues[at]
		}
		if n >= 0 {
			p[i].to = q
		}
		if p[i].from == p[i].to || i > 0 && p[i-1].queue().Group >= q.Value().Group {
			return errMisfit
		}
	}
	t.applyPatch(topics, from, p)
	return nil
}

// AddGroup is for a peer that can only be asked ordinary requests. It does not say
// whom it hears, so it claims no broker.
func (m *Mirror) AddGroup(g messages.Group, now time.Time) error {
	const timeout = messages.DefaultBrokerTimeout
	d := deltaGroup{savedGroup{Name: g.Name, Cluster: g.Cluster, Zone: g.Zone, ActingMaster: g.ActingMaster}, map[string]deltaUnheard{}, 0}
	for _, b := range g.Members {
		d.Group.Members = append(d.Group.Members, savedMember{ID: b.ID, Cluster: g.Cluster, Addr: b.Addr, TimeoutNanos: int64(timeout)})
		d.Unheard[b.Addr] = deltaUnheard{Left: timeout}
	}
	return m.addGroup(d, now)
}

// AddRoute is for the same peers as AddGroup. It ignores a topic that it has.
func (m *Mirror) AddRoute(topic string, route *messages.Route) {
	byGroup := func(a, b messages.Queue) int { return cmp.Compare(a.Group, b.Group) }
	var p patch
	for _, q := range slices.CompactFunc(slices.SortedFunc(slices.Values(route.Queues), byGroup), func(a, b messages.Queue) bool { return a.Group == b.Group }) {
		p = append(p, queueChange{to: unique.Make(q)})
	}
	if t := &m.tables; len(p) > 0 && t.topics.Get(topic) == nil {
		t.applyPatch([]string{topic}, nil, p)
		for _, mapping := range route.Mappings {
			mapping.Topic = topic
			t.storeMapping(mapping)
		}
	}
}

// Agrees reports whether v and the peer have the same brokers and queues.
func (w PeerSnapshot) Agrees(v *View) bool {
	if v.groups.Len() != w.view.groups.Len() || v.topics.Len() != w.view.topics.Len() {
		return false
	}
	for name, g := range v.groups.All() {
		if !g.looksLike(w.view.groups.Get(name)) {
			return false
		}
	}
	for topic, l := range v.topics.All() {
		if l.digests != w.view.topics.Get(topic).content().digests {
			return false
		}
	}
	return true
}
