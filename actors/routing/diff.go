package routing

import (
	"cmp"
	"slices"
	"unique"

	"github.com/actor-namesrv/namesrv/messages"
)

// BrokersSince returns the brokers that are new or changed since old.
func (v *View) BrokersSince(old *View) []messages.Broker {
	var brokers []messages.Broker
	for name := range changedKeys(&old.groups, &v.groups) {
		if g := v.groups.get(name); g != nil {
			for _, m := range g.members {
				if was := old.member(m.key()); was == nil || was.Broker != m.Broker {
					brokers = append(brokers, m.Broker)
				}
			}
		}
	}
	slices.SortFunc(brokers, func(a, b messages.Broker) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.ID, b.ID))
	})
	return brokers
}

// RoutesSince returns the routes that are new or changed since old, and the
// topics that are gone. If only names any topics, it looks at just those.
func (v *View) RoutesSince(old *View, only []string) (routes []messages.SharedRoute, removed []string) {
	regrouped := v.regroupedSince(old)
	type transition struct{ from, to *layout }
	looksDifferent := memoized(func(t transition) bool {
		return t.from == nil || !slices.EqualFunc(t.from.queues, t.to.queues, func(a, b unique.Handle[queue]) bool {
			return a.Value().Queue == b.Value().Queue && !regrouped[b.Value().Group]
		})
	})
	type content struct {
		*layout
		*mappingSet
	}
	position := map[content]int{}

	candidates := slices.Clone(only)
	if len(only) == 0 {
		candidates = v.topicsTouchedSince(old, regrouped)
	}
	slices.Sort(candidates)
	for _, topic := range slices.Compact(candidates) {
		was, now := old.topics.get(topic), content{v.topics.get(topic), v.mappings.get(topic)}
		switch {
		case now.layout == nil && was != nil:
			removed = append(removed, topic)
		case now.layout == nil:
		case looksDifferent(transition{was, now.layout}) || old.mappings.get(topic) != now.mappingSet:
			i, ok := position[now]
			if !ok {
				i, position[now] = len(routes), len(routes)
				route := messages.Route{Mappings: now.describe(nil)}
				v.describe(now.layout, false, false, "", &route)
				routes = append(routes, messages.SharedRoute{Route: route})
			}
			routes[i].Topics = append(routes[i].Topics, topic)
		}
	}
	return routes, removed
}

// regroupedSince returns the groups that a route now shows differently.
func (v *View) regroupedSince(old *View) map[string]bool {
	regrouped := map[string]bool{}
	for name := range changedKeys(&old.groups, &v.groups) {
		if was, now := old.groups.get(name), v.groups.get(name); was != nil && now != nil && !now.looksLike(was) {
			regrouped[name] = true
		}
	}
	return regrouped
}

// topicsTouchedSince returns at least the topics whose route has changed.
func (v *View) topicsTouchedSince(old *View, regrouped map[string]bool) []string {
	topics := slices.AppendSeq(slices.Collect(changedKeys(&old.topics, &v.topics)), changedKeys(&old.mappings, &v.mappings))
	if len(regrouped) == 0 {
		return topics
	}
	isRegrouped := memoized(func(l *layout) bool {
		return slices.ContainsFunc(l.queues, func(q unique.Handle[queue]) bool { return regrouped[q.Value().Group] })
	})
	for topic, l := range v.topics.all() {
		if isRegrouped(l) {
			topics = append(topics, topic)
		}
	}
	return topics
}
