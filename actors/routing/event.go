package routing

import (
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// LazyEvent is an event whose routes are built only when they are asked for. Built all at once, they
// can take ten times the memory of the tables. Any number of goroutines may read a LazyEvent.
type LazyEvent struct {
	// Event has everything but its Routes. Get those from EachRoute or Whole.
	messages.Event
	// Drained has the groups that the routes show without the write permission.
	Drained *Drained

	groups cow.Map[string, *group]
	routes []lazyRoute
}

type lazyRoute struct {
	routeParts
	topics []string
}

// Count returns how many topics the routes are for, and how many queues and
// mappings they list between them.
func (e *LazyEvent) Count() (topics, entries int) {
	for _, r := range e.routes {
		topics += len(r.topics)
		entries += len(r.layout.queues) + len(r.mappings.all())
	}
	return topics, entries
}

// EachRoute yields the routes one at a time. Each reuses the memory of the one before, so the caller
// must neither keep nor change it.
func (e *LazyEvent) EachRoute() iter.Seq[*messages.SharedRoute] {
	return func(yield func(*messages.SharedRoute) bool) {
		var shared messages.SharedRoute
		for _, r := range e.routes {
			r.layout.describe(e.groups, false, false, "", &shared.Route)
			e.Drained.mask(shared.Route.Queues)
			shared.Topics, shared.Route.Mappings = r.topics, r.mappings.describe(shared.Route.Mappings)
			if !yield(&shared) {
				return
			}
		}
	}
}

// Whole returns the event with all its Routes. They share their lists of groups, so the caller must
// not change those.
func (e *LazyEvent) Whole() *messages.Event {
	event := e.Event
	groupByName := map[string]messages.Group{}
	groupsByDigest := map[digest][]messages.Group{}
	describe := func(name string) messages.Group {
		g, known := groupByName[name]
		if !known {
			e.groups.Get(name).describe(&g, true)
			groupByName[name] = g
		}
		return g
	}
	for _, r := range e.routes {
		route := messages.Route{
			Groups:   groupsByDigest[r.layout.ofGroups],
			Queues:   make([]messages.Queue, len(r.layout.queues)),
			Mappings: r.mappings.describe(nil),
		}
		for i, q := range r.layout.queues {
			route.Queues[i] = q.Value()
		}
		e.Drained.mask(route.Queues)
		if route.Groups == nil {
			route.Groups = make([]messages.Group, len(route.Queues))
			for i, q := range route.Queues {
				route.Groups[i] = describe(q.Group)
			}
			groupsByDigest[r.layout.ofGroups] = route.Groups
		}
		event.Routes = append(event.Routes, messages.SharedRoute{Topics: r.topics, Route: route})
	}
	return &event
}
