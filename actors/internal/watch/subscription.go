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

// A subscriber also gets EventLagged once its unacknowledged changes hold about this much.
// One group that joins can change every route.
const windowBytes = 16 << 20

// interest is what a watch follows. Equal interests get equal events.
type interest struct {
	subject   messages.Subject
	topicsKey unique.Handle[string]
	namespace string
}

// sessionInterest is an interest of one session.
type sessionInterest struct {
	interest
	channel routing.Channel
}

// subscription is one watch, with its flow control.
type subscription struct {
	sessionInterest
	id      uint64
	caller  string
	topics  []string // They are sorted. An empty list means all topics.
	isLazy  bool
	deliver func(messages.Reply)

	revision       uint64        // It is that of the last event sent.
	tables         *routing.View // For a watch of the tables, that event has led to these.
	unacknowledged []sent        // The oldest comes first.
	needsState     bool          // It gets nothing until it has acknowledged everything, and then a state.
	hasAcked       bool
}

type sent struct {
	revision uint64
	bytes    int
}

func newSubscription(c *kit.Call, r *messages.Watch) *subscription {
	// Whoever knows an id can end the watch, so ids cannot be guessed.
	s := &subscription{id: rand.Uint64(), caller: c.Caller, isLazy: c.LazyRoutes}
	s.channel, s.subject = c.Channel, r.Subject
	switch r.Subject {
	case messages.SubjectKV:
		s.namespace = r.Namespace
	case messages.SubjectTopics, messages.SubjectLookups:
		s.topics = slices.Compact(slices.Sorted(slices.Values(r.Topics)))
	}
	s.topicsKey = unique.Make(fmt.Sprintf("%q", s.topics))
	return s
}

func (s *subscription) send(u *update) {
	event, reply := u.copyFor(s.isLazy)
	event.Watch, event.Subject, event.Namespace, event.Previous = s.id, s.subject, s.namespace, s.revision
	s.revision, s.tables = event.Revision, u.tables
	s.unacknowledged = append(s.unacknowledged, sent{event.Revision, u.bytes})
	s.deliver(reply)
}

// offer sends a change, if it concerns s and s has room for it.
func (s *subscription) offer(u *update) {
	switch {
	case u.bytes == 0 || s.needsState || u.event.Revision <= s.revision:
	case s.isFull():
		s.sendLagged(u.event.Revision)
	default:
		s.send(u)
	}
}

func (s *subscription) isFull() bool {
	bytes := 0
	for _, event := range s.unacknowledged {
		bytes += event.bytes
	}
	return len(s.unacknowledged) >= messages.WatchWindow || bytes >= windowBytes
}

func (s *subscription) sendLagged(revision uint64) {
	if !s.needsState {
		s.needsState = true
		s.send(&update{event: &messages.Event{Kind: messages.EventLagged, Revision: revision}})
	}
}

func (s *subscription) acknowledge(revision uint64) {
	s.hasAcked = true
	s.unacknowledged = slices.DeleteFunc(s.unacknowledged, func(event sent) bool { return event.revision <= revision })
}

func (s *subscription) isDueAState() bool { return s.needsState && len(s.unacknowledged) == 0 }

// follows reports whether a topic concerns s.
func (s *subscription) follows(topic string) bool {
	_, listed := slices.BinarySearch(s.topics, topic)
	return listed || len(s.topics) == 0
}

func (s *subscription) sendState(state *update) {
	s.needsState = false
	s.send(state)
}
