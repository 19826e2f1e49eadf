package watch

import (
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

func (a *watchActor) routesChanged(change *route.Event) {
	old, now := a.knownRoutes, change.View
	if now.Revision() != old.Revision()+1 {
		a.skipToRoutes(now)
		return
	}
	a.lookupsRevision++
	build := func(s *subscription) *news {
		switch s.subject {
		case messages.SubjectTopics:
			return newsOfTopics(messages.EventChange, old, now, s.topics, a.knownKV.Drained())
		case messages.SubjectTables:
			return newsOfTables(messages.EventChange, old, now)
		case messages.SubjectLookups:
			return a.newsOfLookups(now.TopicsSince(old, s.topics)...)
		}
		return newsOf(&messages.Event{Kind: messages.EventChange, Revision: now.Revision(), Brokers: now.BrokersSince(old), Departed: change.Departed})
	}
	changes := newsByInterest{}
	for _, s := range a.watches.byID {
		if !s.lagging && s.subject != messages.SubjectKV {
			s.offer(changes.of(s, build))
		}
	}
	a.knownRoutes = now
}

func (a *watchActor) kvChanged(change *kv.Event) {
	if len(change.Writes) == 0 {
		return
	}
	if change.Writes[0].Revision != a.knownKV.Revision()+1 {
		a.skipToKV(change.View)
		return
	}
	for _, w := range change.Writes {
		event := messages.Event{Kind: messages.EventChange, Revision: w.Revision}
		if w.Deleted {
			event.RemovedKeys = []string{w.Key}
		} else {
			event.Values = map[string]string{w.Key: w.Value}
		}
		a.lookupsRevision++
		n := newsOf(&event)
		for _, s := range a.watches.byID {
			switch {
			case s.subject == messages.SubjectKV && s.namespace == w.Namespace:
				s.offer(n)
			case s.subject == messages.SubjectLookups && w.Namespace == messages.OrderNamespace && s.follows(w.Key):
				s.offer(a.newsOfLookups(w.Key))
			}
		}
	}
	a.knowKV(change.View)
}

// knowKV follows a drain with whole states, since that changes routes and not their revision.
func (a *watchActor) knowKV(view *kv.View) {
	was := a.knownKV.Drained()
	if a.knownKV = view; view.Drained() != was {
		a.sendStates(messages.SubjectTopics)
		a.sendStates(messages.SubjectLookups)
	}
}

func (a *watchActor) newsOfLookups(stale ...string) *news {
	// A cache holds a few topics, so it is quicker to ask for them again than to
	// read the names of a whole fleet's.
	const mostListed = 1024
	if len(stale) > mostListed {
		return &news{event: &messages.Event{Kind: messages.EventState, Revision: a.lookupsRevision}, bytes: itemBytes}
	}
	return newsOf(&messages.Event{Kind: messages.EventChange, Revision: a.lookupsRevision, StaleTopics: stale})
}

// skipToRoutes and skipToKV follow changes that were missed, after an overflow
// or a panic here. A state that is not newer is from an event that came late.
func (a *watchActor) skipToRoutes(view *routing.View) {
	if view.Revision() > a.knownRoutes.Revision() {
		a.lag(view.Revision(), messages.SubjectBrokers, messages.SubjectTopics, messages.SubjectTables)
		a.knownRoutes = view
	}
}

func (a *watchActor) skipToKV(view *kv.View) {
	if view.Revision() > a.knownKV.Revision() {
		a.lag(view.Revision(), messages.SubjectKV)
		a.knowKV(view)
	}
}

// lag also tells the watches of lookups, which depend on routes and KV alike.
func (a *watchActor) lag(revision uint64, subjects ...messages.Subject) {
	a.lookupsRevision++
	for _, s := range a.watches.byID {
		if slices.Contains(subjects, s.subject) {
			s.lag(revision)
		} else if s.subject == messages.SubjectLookups {
			s.lag(a.lookupsRevision)
		}
	}
}
