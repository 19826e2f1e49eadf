package routing

import (
	"fmt"
	"iter"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

// Saver encodes successive Views for [Restore]: now and then a whole one, and in between only what
// has changed since that. The zero Saver has encoded nothing.
//
// Its methods take isCold, which says that the server may not have heard from every broker yet.
type Saver struct {
	// base has the topics of the last whole View, and nothing else that would keep memory in use.
	base *View
	// topicsSince counts the topics in all the changes that were encoded since then.
	topicsSince int
}

// Whole encodes all of v. Later changes refer to it.
func (s *Saver) Whole(v *View, isCold bool) []byte {
	stored := v.saveWithoutTopics(isCold)
	stored.Layouts = make([]storedLayout, 0, v.layouts.Len())
	v.saveTopics(&stored, v.topics.All())
	for _, set := range v.mappings.All() {
		stored.addMappings(set)
	}
	data, _ := codec.Encode(stored) // Plain data always encodes.
	// This comes last, so that after a panic the changes still refer to what the caller has saved.
	*s = Saver{base: &View{topics: v.topics, mappings: v.mappings, origins: v.origins}}
	return data
}

// Changes encodes how v differs from the last whole View. Each result replaces the one before, so a
// topic that has changed is encoded again and again. Once that would have cost more than a whole
// View, Changes returns nil, and the caller must use Whole.
func (s *Saver) Changes(v *View, isCold bool) []byte {
	if s.base == nil {
		return nil
	}
	topics := v.topicsToSaveSince(s.base)
	s.topicsSince += len(topics)
	if 2*s.topicsSince > v.topics.Len() { // A topic takes about twice as long here as in Whole.
		return nil
	}
	changes := storedChanges{Topics: topics, Tables: v.saveWithoutTopics(isCold)}
	v.saveTopics(&changes.Tables, func(yield func(string, *layout) bool) {
		for _, topic := range topics {
			if l := v.topics.Get(topic); l != nil && !yield(topic, l) {
				return
			}
		}
	})
	for _, topic := range topics {
		changes.Tables.addMappings(v.mappings.Get(topic))
	}
	data, _ := codec.Encode(changes) // Plain data always encodes.
	return data
}

// topicsToSaveSince returns, once each, the topics whose queues, origins or mappings may differ from
// those in old.
func (v *View) topicsToSaveSince(old *View) []string {
	topics := v.topicsEditedSince(old)
	for _, group := range cow.Changed(old.origins, v.origins) {
		was, is := old.origins.Get(group), v.origins.Get(group)
		if was.usual == is.usual {
			topics = append(topics, cow.Changed(was.others, is.others)...)
		} else {
			topics = slices.AppendSeq(topics, v.placements.topicsOn(group))
		}
	}
	return withoutRepeats(topics)
}

func (v *View) saveWithoutTopics(isCold bool) storedTables {
	stored := storedTables{
		LastTerm: uint64(v.lastTerm), Manual: v.saveManual(&View{}), IsCold: isCold,
		Commands: v.saveCommands(&View{}), ForgottenUpTo: int64(v.forgottenUpTo), ClockAhead: v.clockAhead,
	}
	for _, g := range v.sortedGroups() {
		stored.Groups = append(stored.Groups, g.save())
	}
	return stored
}

func (stored *storedTables) addMappings(set *mappingSet) {
	for _, m := range set.all() {
		stored.Mappings = append(stored.Mappings, saveMapping(m))
	}
}

// saveTopics adds some topics and their queues. The stored format has the origin inside each queue,
// so topics share a stored layout only if their origins are equal too.
func (v *View) saveTopics(stored *storedTables, topics iter.Seq2[string, *layout]) {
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
	positions := make(map[kind]int, cap(stored.Layouts))
	queues := queueSaver{view: v, stored: stored, usual: map[queueHandle]int32{}, all: map[queue]int32{}}
	for topic, l := range topics {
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
