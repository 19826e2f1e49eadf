package client

import (
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// removals is what a server that is not yet warm has been told to remove or drain. Its answers cannot show that
// for a broker which it has never heard. The zero value has nothing.
type removals struct {
	conn *connection // It leads to that server.
	messages.Removals
}

func (r *removals) isEqual(other *removals) bool {
	isSameRemoved := slices.Equal(r.Topics, other.Topics) && slices.Equal(r.Brokers, other.Brokers)
	return r.conn == other.conn && isSameRemoved && slices.Equal(r.Drained, other.Drained)
}

// withoutRemoved returns a copy of a topic's route, without the unheard brokers that have been removed from it.
func (r *removals) withoutRemoved(topic string, cached *messages.Route, unheard map[string]bool) *messages.Route {
	route := *cached
	route.Groups = slices.Clone(route.Groups)
	for i, g := range route.Groups {
		isDeleted := slices.Contains(r.Topics, messages.RemovedTopic{Topic: topic}) ||
			slices.Contains(r.Topics, messages.RemovedTopic{Topic: topic, Cluster: g.Cluster})
		route.Groups[i].Members = slices.DeleteFunc(slices.Clone(g.Members), func(m messages.Member) bool {
			return unheard[m.Addr] && (isDeleted || slices.Contains(r.Brokers, m.Addr))
		})
	}
	return &route
}

// withDrains returns the route as a server shows it, in which no drained group takes writes. The route may be nil.
func (r *removals) withDrains(undrained *messages.Route) *messages.Route {
	if undrained == nil || len(r.Drained) == 0 {
		return undrained
	}
	route := *undrained
	route.Queues = slices.Clone(route.Queues)
	for i, q := range route.Queues {
		if slices.Contains(r.Drained, q.Group) {
			route.Queues[i].Perm &^= messages.PermWrite
		}
	}
	order := strings.Split(route.OrderConf, ";")
	for i, item := range order {
		if group, _, _ := strings.Cut(item, ":"); item != "" && slices.Contains(r.Drained, group) {
			order[i] = group + ":0"
		}
	}
	route.OrderConf = strings.Join(order, ";")
	return &route
}
