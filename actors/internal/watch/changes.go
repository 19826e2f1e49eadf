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
		a.resyncRoutes(now)
		return
	}
	a.lookupsRevision++
	build := func(s *subscription) *update {
		switch s.subject {
		case messages.SubjectTopics:
			return a.difference(s, messages.EventChange, old, now)
		case messages.SubjectLookups:
			return a.staleLookups(now.TopicsSince(old, s.topics)...)
		}
		return updateOf(&messages.Event{
			Kind: messages.EventChange, Revision: now.Revision(),
			Brokers: now.BrokersSince(old), Departed: change.Departed,
		})
	}
	changes := updatesByInterest{}
	for _, s := range a.byID {
		if !s.needsState && s.subject != messages.SubjectKV && s.subject != messages.SubjectTables {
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
		a.resyncKV(change.View)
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
		u := updateOf(&event)
		for _, s := range a.byID {
			switch {
			case s.subject == messages.SubjectKV && s.namespace == w.Namespace:
				s.offer(u)
			case s.subject == messages.SubjectLookups && w.Namespace == messages.OrderNamespace && s.follows(w.Key):
				s.offer(a.staleLookups(w.Key))
			}
		}
	}
	a.setKnownKV(change.View)
}

// setKnownKV sends whole states after a drain, which changes routes but not their revision.
func (a *watchActor) setKnownKV(view *kv.View) {
	was := a.knownKV.Drained()
	a.knownKV = view
	if view.Drained() != was {
		a.sendStates(messages.SubjectTopics)
		a.sendStates(messages.SubjectLookups)
	}
}

func (a *watchActor) staleLookups(stale ...string) *update {
	// A cache holds a few topics, so it is quicker to ask for them again than to
	// read the names of a whole fleet's.
	const mostListed = 1024
	if len(stale) > mostListed {
		return &update{event: &messages.Event{Kind: messages.EventState, Revision: a.lookupsRevision}, bytes: itemBytes}
	}
	return updateOf(&messages.Event{Kind: messages.EventChange, Revision: a.lookupsRevision, StaleTopics: stale})
}

// resyncRoutes and resyncKV move to a later state when changes have been missed, after an
// overflow or a panic here. A state that is not newer is from an event that came late.
func (a *watchActor) resyncRoutes(view *routing.View) {
	if view.Revision() > a.knownRoutes.Revision() {
		a.sendLagged(view.Revision(), messages.SubjectBrokers, messages.SubjectTopics)
		a.knownRoutes = view
	}
}

func (a *watchActor) resyncKV(view *kv.View) {
	if view.Revision() > a.knownKV.Revision() {
		a.sendLagged(view.Revision(), messages.SubjectKV)
		a.setKnownKV(view)
	}
}

// sendLagged sends EventLagged to the watches of these subjects, and to those of lookups,
// which depend on routes and KV alike.
func (a *watchActor) sendLagged(revision uint64, subjects ...messages.Subject) {
	a.lookupsRevision++
	for _, s := range a.byID {
		if slices.Contains(subjects, s.subject) {
			s.sendLagged(revision)
		} else if s.subject == messages.SubjectLookups {
			s.sendLagged(a.lookupsRevision)
		}
	}
}
