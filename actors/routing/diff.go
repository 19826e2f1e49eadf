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

// EventSince returns the routes that are new or changed since old, and the topics that are gone. If
// only lists any topics, it looks at just those. Of the embedded Event, it sets only RemovedTopics.
func (v *View) EventSince(old *View, only []string) *LazyEvent {
	changedGroups := v.groupsChangedSince(old)
	candidates := slices.Clone(only)
	if len(only) == 0 {
		candidates = slices.AppendSeq(v.topicsEditedSince(old), v.placements.topicsOn(changedGroups...))
	}
	slices.Sort(candidates)

	event := &LazyEvent{groups: v.groups}
	positions := map[routeParts]int{} // Topics with the same route share one entry of event.routes.
	for _, topic := range slices.Compact(candidates) {
		was, now := old.routeParts(topic), v.routeParts(topic)
		switch {
		case now.layout == nil && was.layout != nil:
			event.RemovedTopics = append(event.RemovedTopics, topic)
		case now.layout != nil && (!now.equal(was) || slices.ContainsFunc(changedGroups, now.hasGroup)):
			i, ok := positions[now]
			if !ok {
				i = len(event.routes)
				positions[now] = i
				event.routes = append(event.routes, lazyRoute{routeParts: now})
			}
			event.routes[i].topics = append(event.routes[i].topics, topic)
		}
	}
	return event
}

// topicsEditedSince returns the topics whose queues or mappings may differ from those in old. It may
// list a topic twice.
func (v *View) topicsEditedSince(old *View) []string {
	return append(cow.Changed(old.topics, v.topics), cow.Changed(old.mappings, v.mappings)...)
}

// TopicsSince returns the names of the topics that [View.EventSince] lists as changed or gone.
func (v *View) TopicsSince(old *View, only []string) []string {
	event := v.EventSince(old, only)
	topics := event.RemovedTopics
	for _, r := range event.routes {
		topics = append(topics, r.topics...)
	}
	return topics
}

// routeParts is what the tables hold for one topic. With the groups, it makes up the topic's route.
type routeParts struct {
	layout   *layout
	mappings *mappingSet
}

func (v *View) routeParts(topic string) routeParts {
	return routeParts{v.topics.Get(topic), v.mappings.Get(topic)}
}

func (r routeParts) equal(other routeParts) bool {
	return r.layout.equal(other.layout) && r.mappings == other.mappings
}

// hasSameContent is like equal, but it also accepts mappings that were dropped and then stored again.
// It ignores the mappings of a topic that has no route, since no client can see them.
func (r routeParts) hasSameContent(other routeParts) bool {
	if r.layout == nil && other.layout == nil {
		return true
	}
	return r.layout.equal(other.layout) && slices.EqualFunc(r.mappings.all(), other.mappings.all(), sameMapping)
}

func (r routeParts) hasGroup(name string) bool {
	_, found := r.layout.search(name)
	return found
}

// groupsChangedSince returns the groups that a route now shows differently.
func (v *View) groupsChangedSince(old *View) []string {
	return slices.DeleteFunc(cow.Changed(old.groups, v.groups), func(name string) bool {
		was, now := old.groups.Get(name), v.groups.Get(name)
		return was == nil || now == nil || now.sameInRoutes(was)
	})
}
