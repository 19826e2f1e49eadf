package watch

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// One item of an event's lists takes about this much memory.
const itemBytes = 32

// update is an event that any number of subscribers may get, and share the lists of.
type update struct {
	event  *messages.Event
	lazy   *routing.LazyEvent // It is set if the event is about topics.
	tables *routing.View      // It is set if the event has a delta, which leads to this View.
	// bytes is the size of a change, and is zero for an empty one. A state counts for nothing, or
	// a subscriber that is still reading a large one could never catch up.
	bytes int
}

func updateOf(e *messages.Event) *update {
	u := &update{event: e}
	if e.Kind == messages.EventChange {
		items := len(e.Brokers) + len(e.Departed) + len(e.RemovedTopics) +
			len(e.Values) + len(e.RemovedKeys) + len(e.StaleTopics)
		u.bytes = len(e.Delta) + itemBytes*items
		for _, value := range e.Values {
			u.bytes += len(value)
		}
	}
	return u
}

// difference compares two states of the tables, for a watch of topics or of tables. For
// tables the result is never empty, so a peer learns of the latest revision.
func (a *watchActor) difference(s *subscription, kind messages.EventKind, old, now *routing.View) *update {
	if s.subject == messages.SubjectTables {
		u := updateOf(&messages.Event{Kind: kind, Revision: now.Revision(), Delta: now.DeltaSince(old, time.Now())})
		u.tables = now
		return u
	}
	lazy := now.EventSince(old, s.topics)
	lazy.Kind, lazy.Revision, lazy.Drained = kind, now.Revision(), a.knownKV.Drained()
	u := updateOf(&lazy.Event)
	u.lazy = lazy
	if kind == messages.EventChange {
		topics, entries := lazy.Count()
		u.bytes += itemBytes * (topics + entries)
	}
	return u
}

// copyFor returns one subscriber's copy, and the event in it. The routes are
// built once, for the first subscriber that needs them.
func (u *update) copyFor(isLazy bool) (*messages.Event, messages.Reply) {
	switch {
	case u.lazy == nil:
	case isLazy:
		lazy := *u.lazy
		return &lazy.Event, &lazy
	case u.event == &u.lazy.Event:
		u.event = u.lazy.Whole()
	}
	event := *u.event
	return &event, &event
}

// updatesByInterest builds one change's update once for all subscribers that share it.
type updatesByInterest map[interest]*update

func (all updatesByInterest) of(s *subscription, build func(*subscription) *update) *update {
	if all[s.interest] == nil {
		all[s.interest] = build(s)
	}
	return all[s.interest]
}
