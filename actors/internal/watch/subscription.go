package watch

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// A subscriber also lags once its unacknowledged changes hold about this much.
// One group that joins can change every route.
const windowBytes = 16 << 20

// interest is what a watch follows. Equal interests get equal events.
type interest struct {
	subject   messages.Subject
	topicsKey unique.Handle[string]
	namespace string
}

// subscription is one watch's flow control.
type subscription struct {
	interest
	id      uint64
	channel routing.Channel
	caller  string
	topics  []string // Sorted; empty means all.
	isLazy  bool
	deliver func(messages.Reply)

	revision       uint64 // Of the last event sent.
	unacknowledged []sent // Oldest first.
	lagging        bool   // It gets nothing until it has acknowledged everything, and then a state.
	hasAcked       bool
}

type sent struct {
	revision uint64
	bytes    int
}

func newSubscription(c *kit.Call, r *messages.Watch) *subscription {
	// Whoever knows an id can end the watch, so ids cannot be guessed.
	s := &subscription{id: rand.Uint64(), channel: c.Channel, caller: c.Caller, isLazy: c.LazyRoutes}
	switch s.subject = r.Subject; r.Subject {
	case messages.SubjectKV:
		s.namespace = r.Namespace
	case messages.SubjectTopics, messages.SubjectLookups:
		s.topics = slices.Compact(slices.Sorted(slices.Values(r.Topics)))
	}
	s.topicsKey = unique.Make(fmt.Sprintf("%q", s.topics))
	return s
}

func (s *subscription) send(n *news) {
	event, reply := n.copyFor(s.isLazy)
	event.Watch, event.Subject, event.Namespace, event.Previous = s.id, s.subject, s.namespace, s.revision
	s.revision = event.Revision
	s.unacknowledged = append(s.unacknowledged, sent{event.Revision, n.bytes})
	s.deliver(reply)
}

// offer sends a change, if it has news for s and s has room for it.
func (s *subscription) offer(n *news) {
	switch {
	case n.bytes == 0 || s.lagging || n.event.Revision <= s.revision:
	case s.isFull():
		s.lag(n.event.Revision)
	default:
		s.send(n)
	}
}

func (s *subscription) isFull() bool {
	bytes := 0
	for _, event := range s.unacknowledged {
		bytes += event.bytes
	}
	return len(s.unacknowledged) >= messages.WatchWindow || bytes >= windowBytes
}

func (s *subscription) lag(revision uint64) {
	if !s.lagging {
		s.lagging = true
		s.send(&news{event: &messages.Event{Kind: messages.EventLagged, Revision: revision}})
	}
}

func (s *subscription) acknowledge(revision uint64) {
	s.hasAcked = true
	s.unacknowledged = slices.DeleteFunc(s.unacknowledged, func(event sent) bool { return event.revision <= revision })
}

func (s *subscription) isDueAState() bool { return s.lagging && len(s.unacknowledged) == 0 }

// follows reports whether a topic concerns s.
func (s *subscription) follows(topic string) bool {
	_, listed := slices.BinarySearch(s.topics, topic)
	return listed || len(s.topics) == 0
}

func (s *subscription) restart(state *news) {
	s.lagging = false
	s.send(state)
}
