package routing

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// BrokersSince returns the brokers that are new or changed since old.
func (v *View) BrokersSince(old *View) []messages.Broker {
	var brokers []messages.Broker
	for _, key := range cow.Changed(old.brokers, v.brokers) {
		if was, now := old.member(key), v.member(key); now != nil && (was == nil || was.Broker != now.Broker) {
			brokers = append(brokers, now.Broker)
		}
	}
	slices.SortFunc(brokers, func(a, b messages.Broker) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.ID, b.ID))
	})
	return brokers
}

// RoutesSince returns the routes that are new or changed since old, and the
// topics that are gone. If only names any topics, it looks at just those. Routes
// share their lists of groups with each other.
func (v *View) RoutesSince(old *View, only []string) (routes []messages.SharedRoute, removed []string) {
	event := v.EventSince(old, only).Whole()
	return event.Routes, event.RemovedTopics
}

// EventSince is RoutesSince without building the routes. Of the event's fields,
// it sets only RemovedTopics.
func (v *View) EventSince(old *View, only []string) *LazyEvent {
	regrouped := v.regroupedSince(old)
	candidates := slices.Clone(only)
	if len(only) == 0 {
		candidates = slices.AppendSeq(
			append(cow.Changed(old.topics, v.topics), cow.Changed(old.mappings, v.mappings)...), v.placements.topicsOn(regrouped...))
	}
	slices.Sort(candidates)

	event, position := &LazyEvent{groups: v.groups}, map[storedRoute]int{}
	for _, topic := range slices.Compact(candidates) {
		was, now := old.storedRoute(topic), v.storedRoute(topic)
		switch {
		case now.layout == nil && was.layout != nil:
			event.RemovedTopics = append(event.RemovedTopics, topic)
		case now.layout != nil && (!now.equal(was) || slices.ContainsFunc(regrouped, now.hasGroup)):
			i, ok := position[now]
			if !ok {
				i, position[now] = len(event.routes), len(event.routes)
				event.routes = append(event.routes, lazyRoute{storedRoute: now})
			}
			event.routes[i].topics = append(event.routes[i].topics, topic)
		}
	}
	return event
}

// TopicsSince returns just the names from [View.RoutesSince], of both its lists.
func (v *View) TopicsSince(old *View, only []string) []string {
	event := v.EventSince(old, only)
	topics := event.RemovedTopics
	for _, r := range event.routes {
		topics = append(topics, r.topics...)
	}
	return topics
}

// storedRoute is a topic's route, apart from its groups' members.
type storedRoute struct {
	layout   *layout
	mappings *mappingSet
}

func (v *View) storedRoute(topic string) storedRoute {
	return storedRoute{v.topics.Get(topic), v.mappings.Get(topic)}
}

func (r storedRoute) equal(other storedRoute) bool {
	return r.layout.content().digests == other.layout.content().digests && r.mappings == other.mappings
}

func (r storedRoute) hasGroup(name string) bool {
	_, found := r.layout.search(name)
	return found
}

// regroupedSince returns the groups that a route now shows differently.
func (v *View) regroupedSince(old *View) []string {
	return slices.DeleteFunc(cow.Changed(old.groups, v.groups), func(name string) bool {
		was, now := old.groups.Get(name), v.groups.Get(name)
		return was == nil || now == nil || now.looksLike(was)
	})
}
