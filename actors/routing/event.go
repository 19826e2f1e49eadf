package routing

import (
	"iter"

	"github.com/actor-namesrv/namesrv/actors/internal/cow"
	"github.com/actor-namesrv/namesrv/messages"
)

// LazyEvent is an event whose Routes are built only when they are asked for. In
// full they can take ten times the memory of the tables, which share what they
// repeat. Any number of goroutines may read it.
type LazyEvent struct {
	messages.Event          // Without Routes.
	Drained        *Drained // That the routes show.
	groups         cow.Map[string, *group]
	routes         []lazyRoute
}

type lazyRoute struct {
	storedRoute
	topics []string
}

// Count returns how many topics the routes are for, and how many queues and
// mappings they list between them.
func (e *LazyEvent) Count() (topics, entries int) {
	for _, r := range e.routes {
		topics, entries = topics+len(r.topics), entries+len(r.layout.queues)+len(r.mappings.all())
	}
	return topics, entries
}

// EachRoute yields the routes one at a time, each in the memory of the last. The
// caller must not write to them.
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

// Whole returns the event with its Routes, which share their groups.
func (e *LazyEvent) Whole() *messages.Event {
	event, byName, byDigest := e.Event, map[string]messages.Group{}, map[digest][]messages.Group{}
	describe := func(name string) messages.Group {
		g, known := byName[name]
		if !known {
			e.groups.Get(name).describe(&g, true)
			byName[name] = g
		}
		return g
	}
	for _, r := range e.routes {
		route := messages.Route{
			Groups: byDigest[r.layout.ofGroups], Queues: make([]messages.Queue, len(r.layout.queues)), Mappings: r.mappings.describe(nil),
		}
		for i, q := range r.layout.queues {
			route.Queues[i] = q.Value()
		}
		if e.Drained.mask(route.Queues); route.Groups == nil {
			route.Groups = make([]messages.Group, len(route.Queues))
			for i, q := range route.Queues {
				route.Groups[i] = describe(q.Group)
			}
			byDigest[r.layout.ofGroups] = route.Groups
		}
		event.Routes = append(event.Routes, messages.SharedRoute{Topics: r.topics, Route: route})
	}
	return &event
}
