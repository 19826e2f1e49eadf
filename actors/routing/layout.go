package routing

import (
	"cmp"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
)

// queue is one group's share of a topic, with where it came from.
type queue struct {
	messages.Queue
	setBy        tenure // Of the registration that last set it; 0 after RegisterTopic.
	declaredPerm int32  // As that registration had it, before any write bit changed.
	restored     bool   // From a snapshot, and not declared since.
}

// layout is a topic's queues, by group name. It is immutable and never empty.
//
// Topics that look alike share one layout, and layouts share their queues. That
// is what keeps 300 groups of 10,000 topics in megabytes, and lets a broker join
// them by building a few layouts instead of 10,000.
type layout struct {
	queues []unique.Handle[queue]
}

func (l *layout) search(group string) (int, bool) {
	if l == nil {
		return 0, false
	}
	return slices.BinarySearchFunc(l.queues, group, func(q unique.Handle[queue], group string) int {
		return cmp.Compare(q.Value().Group, group)
	})
}

func (l *layout) queueOf(group string) (queue, bool) {
	if i, ok := l.search(group); ok {
		return l.queues[i].Value(), true
	}
	return queue{}, false
}

// edit is one change to a layout.
type edit struct {
	from   *layout
	to     queue
	remove bool // Only to.Group matters.
}

// result returns nil when no queue is left.
func (e edit) result() *layout {
	var old []unique.Handle[queue]
	if e.from != nil {
		old = e.from.queues
	}
	i, found := e.from.search(e.to.Group)
	before, after := old[:i], old[i:]
	if found {
		after = after[1:]
	}
	if !e.remove {
		return &layout{slices.Concat(before, []unique.Handle[queue]{unique.Make(e.to)}, after)}
	}
	if len(before)+len(after) == 0 {
		return nil
	}
	return &layout{slices.Concat(before, after)}
}

// editor changes topics' queues. It remembers its edits, so that topics which
// shared a layout and get the same change share the new one.
type editor struct {
	*Tables
	done map[edit]edited
	// Runs of topics get the same edit. Looking at the last one first makes a
	// join to 300 groups a fifth faster.
	last edited
}

// edited is an edit that has been worked out.
type edited struct {
	edit
	layout   *layout
	replaced fingerprint // Of the queue that it changes or removes.
	known    bool
}

func (t *Tables) editor() *editor { return &editor{Tables: t, done: map[edit]edited{}} }

func (e *editor) workOut(change edit) edited {
	done := e.done[change]
	if !done.known {
		old, _ := change.from.queueOf(change.to.Group)
		done = edited{change, change.result(), fingerprintOf(old), true}
		e.done[change] = done
	}
	return done
}

// apply keeps topic, so it must not be a slice of a much larger string.
func (e *editor) apply(topic string, change edit) {
	if !e.last.known || e.last.edit != change {
		e.last = e.workOut(change)
	}
	to := e.last.layout
	e.changed = true
	if set := e.unchanged[change.to.Group]; set != nil {
		set.remove(e.last.replaced.on(topic))
	}
	if to == nil {
		e.topics.delete(topic)
		e.mappings.delete(topic)
		return
	}
	e.topics.set(topic, to)
}

// rewriteQueues passes each of a group's queues to change, which returns false
// to remove it, and returns how many there were. It scans all topics: an index
// by group would cost more memory than the tables themselves.
func (t *Tables) rewriteQueues(group string, change func(topic string, q queue) (queue, bool)) (count int) {
	e := t.editor()
	for topic, from := range t.topics.all() {
		old, ok := from.queueOf(group)
		if !ok {
			continue
		}
		count++
		if to, keep := change(topic, old); !keep || to != old {
			e.apply(topic, edit{from, to, !keep})
		}
	}
	return count
}
