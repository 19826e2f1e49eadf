package wire

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// The readers skip unknown members, copy their strings, and sort what Java's
// server sends in the order of its hash tables.

func (s *scanner) route() *messages.Route {
	route, filterServers := &messages.Route{}, map[string][]string{}
	for key := range s.members {
		switch key {
		case "brokerDatas":
			for range s.elements {
				route.Groups = append(route.Groups, s.group())
			}
		case "queueDatas":
			route.Queues = s.queues()
		case "filterServerTable":
			for addr := range s.members {
				filterServers[addr] = s.texts()
			}
		case "orderTopicConf":
			if route.Ordered = !s.null(); route.Ordered {
				s.text(&route.OrderConf)
			}
		case "topicQueueMappingByBroker":
			for range s.members {
				route.Mappings = append(route.Mappings, s.mapping())
			}
		default:
			s.skip()
		}
	}
	for _, g := range route.Groups {
		for i := range g.Members {
			g.Members[i].FilterServers = filterServers[g.Members[i].Addr]
		}
	}
	sortBy(route.Groups, func(g messages.Group) string { return g.Name })
	sortBy(route.Queues, func(q messages.Queue) string { return q.Group })
	sortBy(route.Mappings, func(m messages.Mapping) string { return m.Group })
	return route
}

func (s *scanner) group() (g messages.Group) {
	for key := range s.members {
		switch key {
		case "brokerAddrs":
			for id := range s.members {
				member := messages.Member{ID: s.toInt(id, math.MaxInt64)}
				s.text(&member.Addr)
				g.Members = append(g.Members, member)
			}
		case "brokerName":
			s.text(&g.Name)
		case "cluster":
			s.text(&g.Cluster)
		case "zoneName":
			s.text(&g.Zone)
		case "enableActingMaster":
			s.bool(&g.ActingMaster)
		default:
			s.skip()
		}
	}
	sortBy(g.Members, func(m messages.Member) int64 { return m.ID })
	return g
}

func (s *scanner) queues() (queues []messages.Queue) {
	for range s.elements {
		var q messages.Queue
		for key := range s.members {
			switch key {
			case "brokerName":
				s.text(&q.Group)
			case "perm":
				s.int32(&q.Perm)
			case "readQueueNums":
				s.int32(&q.ReadQueues)
			case "writeQueueNums":
				s.int32(&q.WriteQueues)
			case "topicSysFlag":
				s.int32(&q.SysFlag)
			default:
				s.skip()
			}
		}
		queues = append(queues, q)
	}
	return queues
}

func (s *scanner) mapping() (m messages.Mapping) {
	for key := range s.members {
		switch key {
		case "bname":
			s.text(&m.Group)
		case "topic":
			s.text(&m.Topic)
		case "scope":
			s.text(&m.Scope)
		case "epoch":
			s.int64(&m.Epoch)
		case "totalQueues":
			s.int32(&m.TotalQueues)
		case "dirty":
			s.bool(&m.Dirty)
		case "currIdMap":
			for logical := range s.members {
				id := messages.QueueID{Logical: int32(s.toInt(logical, math.MaxInt32))}
				s.int32(&id.Physical)
				m.Queues = append(m.Queues, id)
			}
		default:
			s.skip()
		}
	}
	sortBy(m.Queues, func(id messages.QueueID) int32 { return id.Logical })
	return m
}

func (s *scanner) clusters() *messages.Clusters {
	clusters := &messages.Clusters{}
	for range s.only("brokerAddrTable") {
		for range s.members {
			clusters.Groups = append(clusters.Groups, s.group())
		}
	}
	sortBy(clusters.Groups, func(g messages.Group) string { return g.Name })
	return clusters
}

func (s *scanner) topicList() *messages.TopicList {
	list := &messages.TopicList{}
	for key := range s.members {
		switch key {
		case "brokerAddr":
			s.text(&list.BrokerAddr)
		case "topicList":
			list.Topics = s.texts()
		default:
			s.skip()
		}
	}
	slices.Sort(list.Topics)
	return list
}

func (s *scanner) table() map[string]string {
	values := map[string]string{}
	for range s.only("table") {
		for key := range s.members {
			if value, present := s.loose(); present {
				values[strings.Clone(key)] = strings.Clone(value)
			}
		}
	}
	return values
}

func (s *scanner) dataVersion() (v messages.DataVersion) {
	for key := range s.members {
		switch key {
		case "counter":
			s.int64(&v.Counter)
		case "stateVersion":
			s.int64(&v.StateVersion)
		case "timestamp":
			s.int64(&v.Timestamp)
		default:
			s.skip()
		}
	}
	return v
}

func (s *scanner) texts() (texts []string) {
	for range s.elements {
		if !s.null() {
			texts = append(texts, strings.Clone(s.scalar()))
		}
	}
	return texts
}

// only yields at an object's member of this name, and skips the others.
func (s *scanner) only(name string) func(yield func() bool) {
	return func(yield func() bool) {
		for key := range s.members {
			if key != name {
				s.skip()
			} else if !yield() {
				return
			}
		}
	}
}

func sortBy[E any, K cmp.Ordered](list []E, key func(E) K) {
	slices.SortStableFunc(list, func(a, b E) int { return cmp.Compare(key(a), key(b)) })
}
