package routing

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// MarshalBinary encodes v for [Restore].
func (v *View) MarshalBinary() ([]byte, error) {
	stored := storedTables{
		LastTerm: uint64(v.lastTerm), Manual: v.saveManual(&View{}),
		Commands: v.saveCommands(&View{}), ForgottenUpTo: int64(v.forgottenUpTo), ClockAhead: v.clockAhead,
	}
	for _, g := range v.sortedGroups() {
		stored.Groups = append(stored.Groups, g.save())
	}
	v.saveTopics(&stored)
	for _, set := range v.mappings.All() {
		for _, m := range set.list {
			stored.Mappings = append(stored.Mappings, saveMapping(m))
		}
	}
	return codec.Encode(stored)
}

// saveTopics adds the topics and their queues. The stored format has the origin inside each queue, so
// topics share a stored layout only if their origins are equal too.
func (v *View) saveTopics(stored *storedTables) {
	unusual := map[string]map[string]origin{} // The keys are a topic and then a group.
	for group, o := range v.origins.All() {
		for topic, other := range o.others.All() {
			if unusual[topic] == nil {
				unusual[topic] = map[string]origin{}
			}
			unusual[topic][group] = other
		}
	}
	type kind struct {
		*layout
		unusual string
	}
	positions := map[kind]int{}
	queues := queueSaver{view: v, stored: stored, usual: map[queueHandle]int32{}, all: map[queue]int32{}}
	for topic, l := range v.topics.All() {
		k := kind{layout: l}
		if unusual[topic] != nil {
			k.unusual = fmt.Sprintf("%#v", unusual[topic]) // This sorts and quotes the keys.
		}
		at, ok := positions[k]
		if !ok {
			at = len(stored.Layouts)
			positions[k] = at
			stored.Layouts = append(stored.Layouts, storedLayout{Queues: queues.positions(l, unusual[topic])})
		}
		stored.Layouts[at].Topics = append(stored.Layouts[at].Topics, topic)
	}
}

// queueSaver adds each distinct queue to the stored tables once, and remembers its position.
type queueSaver struct {
	view   *View
	stored *storedTables
	all    map[queue]int32
	// usual is a faster index, for the queues that have their group's usual origin.
	usual map[queueHandle]int32
}

func (s queueSaver) positions(l *layout, unusual map[string]origin) []int32 {
	positions := make([]int32, len(l.queues))
	for i, handle := range l.queues {
		q := handle.Value()
		if other, isUnusual := unusual[q.Group]; isUnusual {
			positions[i] = s.position(queue{q, other})
			continue
		}
		at, known := s.usual[handle]
		if !known {
			at = s.position(queue{q, s.view.origins.Get(q.Group).usual})
			s.usual[handle] = at
		}
		positions[i] = at
	}
	return positions
}

func (s queueSaver) position(q queue) int32 {
	if _, known := s.all[q]; !known {
		s.all[q] = int32(len(s.stored.Queues))
		s.stored.Queues = append(s.stored.Queues, q.save())
	}
	return s.all[q]
}
