package routing

import (
	"errors"
	"fmt"
	"slices"
	"time"
	"unique"

	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// Restore rebuilds the View that [View.MarshalBinary] saved. Its brokers are
// provisional, on channel 0, and were last seen now.
func Restore(data []byte, now time.Time) (*View, error) { return RestoreAged(data, 0, now) }

// RestoreAged is [Restore] for data of a known age. A peer that has been running
// since then outranks it.
func RestoreAged(data []byte, age time.Duration, now time.Time) (*View, error) {
	saved, err := codec.Decode[savedTables](data)
	if err != nil {
		return nil, err
	}
	s := step{Tables: &Tables{}, Env: Env{Now: now}}
	s.lastTenure = tenure(saved.LastTerm)
	for _, g := range saved.Groups {
		if err := s.restoreGroup(g, now.Add(-age)); err != nil {
			return nil, fmt.Errorf("group %q: %w", g.Name, err)
		}
	}
	if err := s.restoreTopics(saved); err != nil {
		return nil, err
	}
	for _, m := range saved.Mappings {
		s.storeMapping(m.restore())
	}
	for _, topic := range slices.Collect(s.mappings.Keys()) {
		s.awaitOrDrop(topic)
	}
	return s.Freeze(), nil
}

func (s *step) restoreGroup(saved savedGroup, savedAt time.Time) error {
	if len(saved.Members) == 0 || s.groups.Get(saved.Name) != nil {
		return errors.New("it is empty or repeated")
	}
	g := saved.withoutMembers()
	g.sweep.pending = true
	for _, savedMember := range saved.Members {
		m := savedMember.restore(g.name)
		if !s.admits(g, m) || m.tenure == 0 || m.tenure > s.lastTenure {
			return fmt.Errorf("broker %q is repeated or invalid", m.Addr)
		}
		g.add(m)
		s.holdUnheard(m, savedAt, s.Now.Add(m.Timeout))
	}
	s.putGroup(g)
	return nil
}

// restoredQueue has what every layout with the queue needs, worked out once.
type restoredQueue struct {
	handle queueHandle
	origin origin
	editor *editor // Of its group.
}

func (t *Tables) restoreTopics(saved savedTables) error {
	queues, editors := make([]restoredQueue, len(saved.Queues)), map[string]*editor{}
	for name := range t.groups.Keys() {
		editors[name] = t.editor(name)
	}
	for i, savedQueue := range saved.Queues {
		q := savedQueue.restore()
		if queues[i] = (restoredQueue{unique.Make(q.Queue), q.origin, editors[q.Group]}); queues[i].editor == nil {
			return fmt.Errorf("queues on the unknown group %q", q.Group)
		}
	}
	// A group's first origin becomes its usual one.
	slices.SortFunc(saved.Layouts, func(a, b savedLayout) int { return len(b.Topics) - len(a.Topics) })
	for _, l := range saved.Layouts {
		if err := t.restoreLayout(l, queues); err != nil {
			return err
		}
	}
	for _, e := range editors {
		e.finish()
	}
	return nil
}

func (t *Tables) restoreLayout(saved savedLayout, queues []restoredQueue) error {
	handles := make([]queueHandle, len(saved.Queues))
	for i, n := range saved.Queues {
		if n < 0 || int(n) >= len(queues) || i > 0 && handles[i-1].Value().Group >= queues[n].handle.Value().Group {
			return errors.New("a topic's queues are unknown or out of order")
		}
		handles[i] = queues[n].handle
		queues[n].editor.origins.add(t.epoch, queues[n].origin, saved.Topics...)
	}
	if len(handles) == 0 || len(saved.Topics) == 0 {
		return errors.New("a topic has no queues, or queues have no topic")
	}
	want := t.topics.Len() + len(saved.Topics)
	if t.moveTopics(saved.Topics, nil, t.layoutOf(handles)); t.topics.Len() != want {
		return errors.New("a topic is repeated")
	}
	return nil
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

// WipedTopics returns how many of a group's topics lack the write permission
// that their broker declared.
func (v *View) WipedTopics(group string) (count int) {
	o := v.origins.Get(group)
	topics := o.others.Keys()
	if o.usual.permChanges != 0 {
		topics = v.placements.topicsOn(group)
	}
	for topic := range topics {
		if origin := o.of(topic); origin.permChanges != 0 {
			if q, _ := v.topics.Get(topic).queueOf(group); (queue{q, origin}).isWiped() {
				count++
			}
		}
	}
	return count
}
