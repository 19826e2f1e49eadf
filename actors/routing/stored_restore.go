package routing

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// Restore rebuilds the View that a [Saver] encoded, and reports whether the server was cold then.
// changes may be nil. The brokers are provisional and on channel 0, and their timeouts start now. age
// is how old the data is: a peer that has been running for longer overrules it.
func Restore(whole, changes []byte, age time.Duration, now time.Time) (view *View, wasCold bool, err error) {
	stored, err := codec.Decode[storedTables](whole)
	if err != nil {
		return nil, false, err
	}
	if changes != nil {
		later, err := codec.Decode[storedChanges](changes)
		if err != nil {
			return nil, false, fmt.Errorf("its changes: %w", err)
		}
		stored = later.appliedTo(stored)
	}
	view, err = stored.restore(age, now)
	return view, stored.IsCold, err
}

// appliedTo adds the topics that have not changed since the earlier tables. It reuses their memory.
func (c storedChanges) appliedTo(earlier storedTables) storedTables {
	changed := make(map[string]bool, len(c.Topics))
	for _, topic := range c.Topics {
		changed[topic] = true
	}
	tables := c.Tables
	offset := int32(len(tables.Queues))
	tables.Queues = append(tables.Queues, earlier.Queues...)
	for _, l := range earlier.Layouts {
		l.Topics = slices.DeleteFunc(l.Topics, func(topic string) bool { return changed[topic] })
		if len(l.Topics) == 0 {
			continue
		}
		for i := range l.Queues {
			l.Queues[i] += offset
		}
		tables.Layouts = append(tables.Layouts, l)
	}
	for _, m := range earlier.Mappings {
		if !changed[m.Topic] {
			tables.Mappings = append(tables.Mappings, m)
		}
	}
	return tables
}

func (stored storedTables) restore(age time.Duration, now time.Time) (*View, error) {
	s := step{Tables: &Tables{}, Env: Env{Now: now}}
	s.lastTerm = term(stored.LastTerm)
	for _, g := range stored.Groups {
		if err := s.restoreGroup(g, now.Add(-age)); err != nil {
			return nil, fmt.Errorf("group %q: %w", g.Name, err)
		}
	}
	if err := s.restoreTopics(stored); err != nil {
		return nil, err
	}
	for _, m := range stored.Mappings {
		s.putMapping(m.restore())
	}
	for _, topic := range slices.Collect(s.mappings.Keys()) {
		s.keepOrDropMappings(topic)
	}
	for group, topics := range stored.Manual {
		s.setManual(group, topics)
	}
	s.restoreCommands(stored.Commands, stored.ForgottenUpTo)
	s.clockAhead = stored.ClockAhead
	return s.Freeze(), nil
}

func (s *step) restoreGroup(stored storedGroup, savedAt time.Time) error {
	if len(stored.Members) == 0 || s.groups.Get(stored.Name) != nil {
		return errors.New("it is empty or repeated")
	}
	g := stored.withoutMembers()
	for i := range stored.Members {
		m := stored.Members[i].restore(g.name)
		if !s.canAdd(g, m) || m.term == 0 || m.term > s.lastTerm {
			return fmt.Errorf("broker %q is repeated or invalid", m.Addr)
		}
		g.add(m)
		s.grantUnheardLease(m, savedAt, s.Now.Add(m.Timeout))
	}
	s.putGroup(g)
	return nil
}

// restoredQueue is a stored queue, converted once for all the layouts that have it.
type restoredQueue struct {
	handle queueHandle
	origin origin
	editor *editor // It edits the queue's group, and is nil if that has gone.
}

func (t *Tables) restoreTopics(stored storedTables) error {
	editors := map[string]*editor{}
	for name := range t.groups.Keys() {
		editors[name] = t.editor(name)
	}
	queues := make([]restoredQueue, len(stored.Queues))
	for i := range stored.Queues {
		q := stored.Queues[i].restore()
		queues[i] = restoredQueue{unique.Make(q.Queue), q.origin, editors[q.Group]}
	}
	// A group's first origin becomes its usual one, so the layouts with the most topics go first.
	slices.SortFunc(stored.Layouts, func(a, b storedLayout) int { return len(b.Topics) - len(a.Topics) })
	for _, l := range stored.Layouts {
		if err := t.restoreLayout(l, queues); err != nil {
			return err
		}
	}
	for _, e := range editors {
		e.finish()
	}
	return nil
}

func (t *Tables) restoreLayout(stored storedLayout, queues []restoredQueue) error {
	handles := make([]queueHandle, len(stored.Queues))
	for i, n := range stored.Queues {
		isKnown := n >= 0 && int(n) < len(queues)
		isInOrder := isKnown && (i == 0 || handles[i-1].Value().Group < queues[n].handle.Value().Group)
		if !isInOrder {
			return errors.New("a topic's queues are unknown or out of order")
		}
		handles[i] = queues[n].handle
		if queues[n].editor == nil {
			return fmt.Errorf("queues on the unknown group %q", handles[i].Value().Group)
		}
		queues[n].editor.origins.add(t.epoch, queues[n].origin, stored.Topics...)
	}
	if len(handles) == 0 || len(stored.Topics) == 0 {
		return errors.New("a topic has no queues, or queues have no topic")
	}
	want := t.topics.Len() + len(stored.Topics)
	t.moveTopics(stored.Topics, nil, t.layoutOf(handles))
	if t.topics.Len() != want {
		return errors.New("a topic is repeated")
	}
	return nil
}
