package routing

import (
	"strings"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
)

// editor changes one group's queues, and updates the layouts, placements, origins and fingerprints
// to match. Topics that share a layout and get the same change are handled together.
//
// One editor may add queues or remove them, but not both. The tables are inconsistent until the
// caller has called finish.
type editor struct {
	*Tables
	group string
	// These two are the group's own entries in the tables' maps of the same names.
	origins      origins
	fingerprints fingerprints
	hasManual    bool // The group had manual topics when the editor was made.
	// writePermAddedAt is set for declare if the group's latest permCommand is an AddWritePerm.
	writePermAddedAt moment
	// unwiped counts the queues that declare has made writable again.
	unwiped int

	// edits has the result of each distinct edit so far.
	edits map[edit]*editResult
	// moves has the topics that change placement. The key is the digest of their former groups.
	moves map[digest]*move
	// Consecutive topics usually have the same layout and get the same edit. Remembering the last
	// ones saves over a third of the time when a group joins topics that are on 300 others.
	lastFound entry
	last      *editResult
}

// editResult is the layout that an edit leads to, and the number of topics that have had the edit.
type editResult struct {
	edit
	result *layout
	topics int
	hashes uint64 // This is the sum of the topics' hashes.
	move   *move  // It is nil if the topics stay on the same groups.
}

// move is a list of topics that go from the groups of one layout to those of another.
type move struct {
	from, to *layout
	topics   []string
}

func (t *Tables) editor(group string) *editor {
	return &editor{
		Tables: t, group: group, origins: t.origins.Get(group), fingerprints: t.fingerprints[group],
		hasManual: t.manual.Get(group).Len() > 0,
	}
}

// entry is a topic with its layout and, if hasQueue is set, its queue on the editor's group.
type entry struct {
	topic    string
	layout   *layout
	queue    queue
	hasQueue bool
}

// find looks a topic up. The entry's layout is nil if the topic does not exist.
func (e *editor) find(topic string) entry {
	ownName, l, known := e.topics.Entry(topic)
	if !known {
		return entry{topic: topic}
	}
	found := &e.lastFound
	if l != found.layout {
		*found = entry{layout: l}
		found.queue.Queue, found.hasQueue = l.queueOf(e.group)
	}
	found.topic = ownName
	if found.hasQueue {
		found.queue.origin = e.origins.of(topic)
	}
	return *found
}

// set gives a topic this queue on the editor's group. old must come from find.
func (e *editor) set(old entry, to queue) {
	if old.hasQueue && old.queue == to {
		return
	}
	if old.layout == nil {
		// A registration's names are slices of one long string, which the tables must not keep alive.
		old.topic = strings.Clone(old.topic)
	}
	e.changed = true
	if old.hasQueue {
		e.fingerprints.forget(old.topic)
		e.origins.set(e.epoch, old.topic, to.origin)
	} else {
		e.origins.add(e.epoch, to.origin, old.topic)
		cow.Exclude(e.epoch, &e.earlyMappings, e.group, old.topic)
	}
	if !old.hasQueue || old.queue.Queue != to.Queue {
		e.apply(old.topic, edit{from: old.layout, to: to.Queue})
	}
}

// remove takes a topic's queue off the editor's group.
func (e *editor) remove(old entry) {
	e.forget(old.topic)
	e.apply(old.topic, edit{from: old.layout, to: old.queue.Queue, remove: true})
}

// forget drops all that is recorded about a queue. The caller must change the topic's layout.
func (e *editor) forget(topic string) {
	e.fingerprints.forget(topic)
	e.origins.remove(e.epoch, topic)
	e.declarations[e.group].forget(topic)
	e.unmarkManual(topic)
}

func (e *editor) unmarkManual(topic string) {
	if e.hasManual && e.isManual(e.group, topic) {
		cow.Exclude(e.epoch, &e.manual, e.group, topic)
		e.changed = true
	}
}

func (e *editor) apply(topic string, change edit) {
	if e.last == nil || e.last.edit != change {
		e.last = e.resultOf(change)
	}
	e.last.topics++
	e.last.hashes += hashOfTopic(topic)
	if e.last.move != nil {
		e.last.move.topics = append(e.last.move.topics, topic)
	}
	e.putTopic(topic, e.last.result)
}

// resultOf computes the result of an edit the first time, and returns the same one after that.
func (e *editor) resultOf(change edit) *editResult {
	if done := e.edits[change]; done != nil {
		return done
	}
	if e.edits == nil {
		e.edits, e.moves = map[edit]*editResult{}, map[digest]*move{}
	}
	done := &editResult{edit: change, result: e.layoutAfter(change)}
	if groups := change.from.content().ofGroups; groups != done.result.content().ofGroups {
		if e.moves[groups] == nil {
			e.moves[groups] = &move{from: change.from, to: done.result}
		}
		done.move = e.moves[groups]
	}
	e.edits[change] = done
	return done
}

// finish updates the counts and indexes for all the edits at once.
func (e *editor) finish() {
	e.stopFollowing(e.group)
	for _, done := range e.edits {
		e.addUses(done.result, done.topics)
		e.addUses(done.from, -done.topics)
		e.updateQueueDigests(done.hashes, done.from, done.result)
	}
	for _, m := range e.moves {
		e.placements.move(e.epoch, m.topics, m.from, m.to)
	}
	e.origins.updateUsual(e.epoch, e.placements.topicsOn(e.group))
	if e.origins.queues == 0 {
		e.Tables.origins.Delete(e.epoch, e.group)
	} else if e.origins != e.Tables.origins.Get(e.group) {
		e.Tables.origins.Put(e.epoch, e.group, e.origins)
	}
	if e.fingerprints.isTooLargeFor(e.origins.queues) {
		delete(e.Tables.fingerprints, e.group)
	}
}

// putTopic sets a topic's layout, or deletes the topic if that is nil. The caller must update the
// layouts' counts and the placements.
func (t *Tables) putTopic(topic string, to *layout) {
	t.changed = true
	if to != nil {
		t.topics.Put(t.epoch, topic, to)
		t.followMappings(topic)
		return
	}
	t.topics.Delete(t.epoch, topic)
	t.dropMappings(topic)
}

// moveTopics gives topics that all have one layout another. The caller must update their origins.
func (t *Tables) moveTopics(topics []string, from, to *layout) {
	var hashes uint64
	for _, topic := range topics {
		t.putTopic(topic, to)
		hashes += hashOfTopic(topic)
	}
	t.updateQueueDigests(hashes, from, to)
	t.addUses(to, len(topics))
	t.addUses(from, -len(topics))
	if from.content().ofGroups != to.content().ofGroups {
		t.placements.move(t.epoch, topics, from, to)
	}
}

// rewriteQueues replaces each of a group's queues with what change returns, or removes the queue if
// change returns false. It returns the number of queues that the group had.
func (t *Tables) rewriteQueues(group string, change func(topic string, q queue) (queue, bool)) (count int) {
	e := t.editor(group)
	for topic := range t.placements.topicsOn(group) {
		count++
		old := e.find(topic)
		if to, keep := change(topic, old.queue); keep {
			e.set(old, to)
		} else {
			e.remove(old)
		}
	}
	e.finish()
	return count
}
