package actors

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// watchActor turns the owners' changes into events. It keeps the last state
// that it was told of, and starts new subscribers from that, so the events that
// follow have no gap. Comparing states here keeps that work off the owners.
type watchActor struct {
	*core
	knownRoutes *routing.View
	knownKV     *kvView
	watches     map[uint64]*subscription
}

func newWatchActor(c *core) *watchActor {
	return &watchActor{core: c, knownRoutes: c.routes.Load(), knownKV: c.kv.Load(), watches: map[uint64]*subscription{}}
}

func (a *watchActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *call:
		a.handle(message)
	case *messages.Ack:
		a.acknowledge(message)
	case messages.Request: // From a subscriber, to an event's sender.
		ctx.Forward(a.supervisor)
	case *sessionEnded:
		maps.DeleteFunc(a.watches, func(_ uint64, s *subscription) bool { return s.channel == message.channel })
		a.meters.watches.Store(int64(len(a.watches)))
	case *routesChanged:
		a.routesChanged(message)
		a.feed.backlog.Add(-1)
	case *kvChanged:
		a.kvChanged(message)
		a.feed.backlog.Add(-1)
	case *feedOverflowed:
		a.feed.overflowed.Store(false)
		a.skipToRoutes(a.routes.Load())
		a.skipToKV(a.kv.Load())
	}
}

func (a *watchActor) handle(c *call) {
	switch r := c.request.(type) {
	case *messages.Watch:
		a.subscribe(c, r)
	case *messages.Unwatch:
		delete(a.watches, r.Watch)
		a.meters.watches.Store(int64(len(a.watches)))
		c.answer(&messages.Done{})
	case *messages.Ack:
		a.acknowledge(r)
		c.answer(&messages.Done{})
	}
}

func (a *watchActor) subscribe(c *call, r *messages.Watch) {
	if c.session == nil {
		c.answer(messages.ErrFailed.With("a Watch needs an actor to send events to: send it with Request, or use the Watch method"))
		return
	}
	if r.Subject != messages.SubjectBrokers && r.Subject != messages.SubjectTopics && r.Subject != messages.SubjectKV {
		c.answer(messages.ErrFailed.With(fmt.Sprintf("cannot watch %q: the subjects are brokers, topics and kv", r.Subject)))
		return
	}
	// Whoever knows an id can end the watch, so ids cannot be guessed.
	s := &subscription{id: rand.Uint64(), channel: c.session.id, subject: r.Subject, deliver: c.respond}
	if r.Subject == messages.SubjectKV {
		s.namespace = r.Namespace
	}
	s.topics = slices.Compact(slices.Sorted(slices.Values(r.Topics)))
	state := a.state(s)
	a.watches[s.id] = s
	a.meters.watches.Store(int64(len(a.watches)))
	s.send(state)
}

func (a *watchActor) acknowledge(ack *messages.Ack) {
	if s := a.watches[ack.Watch]; s != nil && s.acknowledge(ack.Revision) {
		s.restart(a.state(s))
	}
}

func (a *watchActor) state(s *subscription) messages.Event {
	event := messages.Event{Kind: messages.EventState, Revision: a.knownRoutes.Revision()}
	switch s.subject {
	case messages.SubjectBrokers:
		event.Brokers = a.knownRoutes.Brokers()
	case messages.SubjectTopics:
		event.Routes, _ = a.knownRoutes.RoutesSince(&routing.View{}, s.topics)
	case messages.SubjectKV:
		event.Revision, event.Values = a.knownKV.revision, maps.Clone(a.knownKV.namespaces[s.namespace])
	}
	return event
}

func (a *watchActor) routesChanged(change *routesChanged) {
	old, now := a.knownRoutes, change.view
	if now.Revision() != old.Revision()+1 {
		a.skipToRoutes(now)
		return
	}
	var brokerWatches, topicWatches []*subscription
	for _, s := range a.watches {
		switch {
		case s.lagging:
		case s.subject == messages.SubjectBrokers:
			brokerWatches = append(brokerWatches, s)
		case s.subject == messages.SubjectTopics:
			topicWatches = append(topicWatches, s)
		}
	}
	event := messages.Event{Kind: messages.EventChange, Revision: now.Revision()}
	if len(brokerWatches) > 0 {
		event := event
		event.Brokers, event.Departed = now.BrokersSince(old), change.departed
		for _, s := range brokerWatches {
			s.offer(event)
		}
	}
	if len(topicWatches) > 0 {
		event.Routes, event.RemovedTopics = now.RoutesSince(old, watchedTopics(topicWatches))
		n := narrower{whole: event}
		for _, s := range topicWatches {
			s.offer(n.narrow(s.topics))
		}
	}
	a.knownRoutes = now
}

func (a *watchActor) kvChanged(change *kvChanged) {
	if change.changes[0].revision != a.knownKV.revision+1 {
		a.skipToKV(change.view)
		return
	}
	for _, c := range change.changes {
		event := messages.Event{Kind: messages.EventChange, Revision: c.revision}
		if c.deleted {
			event.RemovedKeys = []string{c.key}
		} else {
			event.Values = map[string]string{c.key: c.value}
		}
		for _, s := range a.watches {
			if s.subject == messages.SubjectKV && s.namespace == c.namespace {
				s.offer(event)
			}
		}
	}
	a.knownKV = change.view
}

// skipToRoutes and skipToKV follow changes that were missed, after an overflow
// or a panic here. A state that is not newer is a late announcement.
func (a *watchActor) skipToRoutes(view *routing.View) {
	if view.Revision() > a.knownRoutes.Revision() {
		a.lag(view.Revision(), messages.SubjectBrokers, messages.SubjectTopics)
		a.knownRoutes = view
	}
}

func (a *watchActor) skipToKV(view *kvView) {
	if view.revision > a.knownKV.revision {
		a.lag(view.revision, messages.SubjectKV)
		a.knownKV = view
	}
}

func (a *watchActor) lag(revision uint64, subjects ...messages.Subject) {
	for _, s := range a.watches {
		if slices.Contains(subjects, s.subject) {
			s.lag(revision)
		}
	}
}
