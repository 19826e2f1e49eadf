package watch

import (
	"slices"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// subscription is one watch's flow control.
type subscription struct {
	id        uint64
	channel   routing.Channel
	subject   messages.Subject
	topics    []string // Sorted; empty means all.
	namespace string
	deliver   func(messages.Reply)

	revision       uint64   // Of the last event sent.
	unacknowledged []uint64 // Revisions, oldest first.
	lagging        bool     // It was told so, and gets nothing until it acknowledges that.
}

func (s *subscription) send(event messages.Event) {
	event.Watch, event.Subject, event.Namespace, event.Previous = s.id, s.subject, s.namespace, s.revision
	s.revision = event.Revision
	s.unacknowledged = append(s.unacknowledged, event.Revision)
	s.deliver(&event)
}

// offer sends a change, if it has news for s and s has room for it.
func (s *subscription) offer(e messages.Event) {
	isEmpty := len(e.Brokers)+len(e.Departed)+len(e.Routes)+len(e.RemovedTopics)+len(e.Values)+len(e.RemovedKeys) == 0
	switch {
	case isEmpty || s.lagging || e.Revision <= s.revision:
	case len(s.unacknowledged) >= messages.WatchWindow:
		s.lag(e.Revision)
	default:
		s.send(e)
	}
}

func (s *subscription) lag(revision uint64) {
	if !s.lagging {
		s.lagging = true
		s.send(messages.Event{Kind: messages.EventLagged, Revision: revision})
	}
}

// acknowledge reports whether s has caught up after lagging.
func (s *subscription) acknowledge(revision uint64) bool {
	s.unacknowledged = slices.DeleteFunc(s.unacknowledged, func(sent uint64) bool { return sent <= revision })
	return s.lagging && len(s.unacknowledged) == 0
}

func (s *subscription) restart(state messages.Event) {
	s.lagging = false
	s.send(state)
}

// watchedTopics returns the topics that any of watches follows, or nil for all.
func watchedTopics(watches []*subscription) []string {
	var topics, previous []string
	for _, s := range watches {
		if len(s.topics) == 0 {
			return nil
		}
		if !slices.Equal(s.topics, previous) {
			topics, previous = append(topics, s.topics...), s.topics
		}
	}
	return topics
}

// narrower cuts one event down to each subscriber's topics.
type narrower struct {
	whole   messages.Event
	routeOf map[string]int // Built at first need.
}

func (n *narrower) narrow(topics []string) messages.Event {
	if len(topics) == 0 || n.isWithin(topics) {
		return n.whole
	}
	if n.routeOf == nil {
		n.routeOf = map[string]int{}
		for i, shared := range n.whole.Routes {
			for _, topic := range shared.Topics {
				n.routeOf[topic] = i
			}
		}
	}
	event := messages.Event{Kind: n.whole.Kind, Revision: n.whole.Revision}
	for _, topic := range topics {
		if i, changed := n.routeOf[topic]; changed {
			event.Routes = append(event.Routes, messages.SharedRoute{Topics: []string{topic}, Route: n.whole.Routes[i].Route})
		} else if _, removed := slices.BinarySearch(n.whole.RemovedTopics, topic); removed {
			event.RemovedTopics = append(event.RemovedTopics, topic)
		}
	}
	return event
}

// isWithin lets the subscribers of one changed topic share its event's lists.
func (n *narrower) isWithin(topics []string) bool {
	isOutside := func(topic string) bool {
		_, found := slices.BinarySearch(topics, topic)
		return !found
	}
	return !slices.ContainsFunc(n.whole.RemovedTopics, isOutside) &&
		!slices.ContainsFunc(n.whole.Routes, func(r messages.SharedRoute) bool { return slices.ContainsFunc(r.Topics, isOutside) })
}
