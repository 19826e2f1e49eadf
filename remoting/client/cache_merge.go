package client

import (
	"cmp"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// addressesIn returns the addresses of a route's brokers. The route may be nil.
func addressesIn(route *messages.Route) map[string]bool {
	addresses := map[string]bool{}
	for _, g := range cmp.Or(route, &messages.Route{}).Groups {
		for _, m := range g.Members {
			addresses[m.Addr] = true
		}
	}
	return addresses
}

// merge returns the answer, which may be nil, with the unheard brokers of the cached route. It changes neither.
func merge(cached, answer *messages.Route, unheard map[string]bool, drained []string) *messages.Route {
	route := *cmp.Or(answer, &messages.Route{Ordered: cached.Ordered, OrderConf: cached.OrderConf})
	route.Groups = slices.Clone(route.Groups)
	keptWhole := map[string]bool{}
	for _, old := range cached.Groups {
		at := slices.IndexFunc(route.Groups, func(g messages.Group) bool { return g.Name == old.Name })
		// A group's queues come from its first member, which is the master if there is one.
		lacksFirst := len(old.Members) > 0 && unheard[old.Members[0].Addr]
		switch {
		case lacksFirst && !hasSuccessor(cached, &route, old.Name, slices.Contains(drained, old.Name)):
			keptWhole[old.Name] = true
		case at >= 0:
			route.Groups[at].Members = withMembers(route.Groups[at].Members, old.Members, unheard)
		}
	}
	if answer == nil && len(keptWhole) == 0 {
		return nil
	}
	route.Groups = combine(route.Groups, cached.Groups, keptWhole, func(g messages.Group) string { return g.Name })
	route.Queues = combine(route.Queues, cached.Queues, keptWhole, func(q messages.Queue) string { return q.Group })
	route.Mappings = combine(route.Mappings, cached.Mappings, keptWhole,
		func(m messages.Mapping) string { return m.Group })
	return &route
}

// hasSuccessor reports whether the answer has a master for the group that is as good as the cached one. A slave
// that only acts as the master also shows id 0, but takes no writes. In a drained group, none does.
func hasSuccessor(cached, answer *messages.Route, group string, isDrained bool) bool {
	isWritable := func(q messages.Queue) bool { return q.Group == group && q.Perm&messages.PermWrite != 0 }
	losesWrites := slices.ContainsFunc(cached.Queues, isWritable) && !slices.ContainsFunc(answer.Queues, isWritable)
	members := groupIn(answer.Groups, group).Members
	return len(members) > 0 && members[0].ID == messages.MasterID && (isDrained || !losesWrites)
}

// withMembers returns a copy of members, with the unheard ones of old whose ids are still free.
func withMembers(members, old []messages.Member, unheard map[string]bool) []messages.Member {
	members = slices.Clone(members)
	for _, m := range old {
		isTaken := slices.ContainsFunc(members, func(other messages.Member) bool { return other.ID == m.ID })
		if unheard[m.Addr] && !isTaken {
			members = append(members, m)
		}
	}
	slices.SortFunc(members, func(a, b messages.Member) int { return cmp.Compare(a.ID, b.ID) })
	return members
}

// combine returns one of a route's lists, sorted by group. The kept groups' items are from old, and the rest fresh.
func combine[T any](fresh, old []T, kept map[string]bool, groupOf func(T) string) []T {
	list := slices.DeleteFunc(slices.Clone(fresh), func(item T) bool { return kept[groupOf(item)] })
	for _, item := range old {
		if kept[groupOf(item)] {
			list = append(list, item)
		}
	}
	slices.SortFunc(list, func(a, b T) int { return cmp.Compare(groupOf(a), groupOf(b)) })
	return list
}
