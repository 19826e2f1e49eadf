package watch

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// About what one item of an event's lists takes.
const itemBytes = 32

// news is an event that any number of subscribers may get, and share the lists of.
type news struct {
	event *messages.Event
	lazy  *routing.LazyEvent // Set if it is about topics.
	// Of a change, which is empty if this is zero. A state counts for nothing, or
	// a subscriber that is still reading a large one could never catch up.
	bytes int
}

func newsOf(e *messages.Event) *news {
	n := &news{event: e}
	if e.Kind == messages.EventChange {
		n.bytes = len(e.Delta) + itemBytes*(len(e.Brokers)+len(e.Departed)+len(e.RemovedTopics)+len(e.Values)+len(e.RemovedKeys)+len(e.StaleTopics))
		for _, value := range e.Values {
			n.bytes += len(value)
		}
	}
	return n
}

// newsOfTables is never empty, so a peer learns of every revision.
func newsOfTables(kind messages.EventKind, old, now *routing.View) *news {
	return newsOf(&messages.Event{Kind: kind, Revision: now.Revision(), Delta: now.DeltaSince(old, time.Now())})
}

func newsOfTopics(kind messages.EventKind, old, now *routing.View, only []string, drained *routing.Drained) *news {
	lazy := now.EventSince(old, only)
	lazy.Kind, lazy.Revision, lazy.Drained = kind, now.Revision(), drained
	n := newsOf(&lazy.Event)
	if n.lazy = lazy; kind == messages.EventChange {
		topics, entries := lazy.Count()
		n.bytes += itemBytes * (topics + entries)
	}
	return n
}

// copyFor returns one subscriber's copy, and the event in it. The routes are
// built once, for the first subscriber that needs them.
func (n *news) copyFor(isLazy bool) (*messages.Event, messages.Reply) {
	switch {
	case n.lazy == nil:
	case isLazy:
		lazy := *n.lazy
		return &lazy.Event, &lazy
	case n.event == &n.lazy.Event:
		n.event = n.lazy.Whole()
	}
	event := *n.event
	return &event, &event
}

// newsByInterest builds one step's news once for all who share it.
type newsByInterest map[interest]*news

func (all newsByInterest) of(s *subscription, build func(*subscription) *news) *news {
	if all[s.interest] == nil {
		all[s.interest] = build(s)
	}
	return all[s.interest]
}
