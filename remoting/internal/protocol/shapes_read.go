package protocol

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// The scan functions skip unknown members, copy their strings, and sort what Java's
// server sends in the order of its hash tables.

func scanRoute(s *wire.Scanner) *messages.Route {
	route, filterServers := &messages.Route{}, map[string][]string{}
	for key := range s.Members {
		switch key {
		case "brokerDatas":
			for range s.Elements {
				route.Groups = append(route.Groups, scanGroup(s))
			}
		case "queueDatas":
			route.Queues = scanQueues(s)
		case "filterServerTable":
			for addr := range s.Members {
				filterServers[addr] = s.Texts()
			}
		case "orderTopicConf":
			route.Ordered = !s.Null()
			if route.Ordered {
				s.Text(&route.OrderConf)
			}
		case "topicQueueMappingByBroker":
			for range s.Members {
				route.Mappings = append(route.Mappings, scanMapping(s))
			}
		default:
			s.Skip()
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

func scanGroup(s *wire.Scanner) (g messages.Group) {
	for key := range s.Members {
		switch key {
		case "brokerAddrs":
			for id := range s.Members {
				member := messages.Member{ID: s.ToInt(id, math.MaxInt64)}
				s.Text(&member.Addr)
				g.Members = append(g.Members, member)
			}
		case "brokerName":
			s.Text(&g.Name)
		case "cluster":
			s.Text(&g.Cluster)
		case "zoneName":
			s.Text(&g.Zone)
		case "enableActingMaster":
			s.Bool(&g.ActingMaster)
		default:
			s.Skip()
		}
	}
	sortBy(g.Members, func(m messages.Member) int64 { return m.ID })
	return g
}

func scanQueues(s *wire.Scanner) (queues []messages.Queue) {
	for range s.Elements {
		var q messages.Queue
		for key := range s.Members {
			switch key {
			case "brokerName":
				s.Text(&q.Group)
			case "perm":
				s.Int32(&q.Perm)
			case "readQueueNums":
				s.Int32(&q.ReadQueues)
			case "writeQueueNums":
				s.Int32(&q.WriteQueues)
			case "topicSysFlag":
				s.Int32(&q.SysFlag)
			default:
				s.Skip()
			}
		}
		queues = append(queues, q)
	}
	return queues
}

func scanMapping(s *wire.Scanner) (m messages.Mapping) {
	for key := range s.Members {
		switch key {
		case "bname":
			s.Text(&m.Group)
		case "topic":
			s.Text(&m.Topic)
		case "scope":
			s.Text(&m.Scope)
		case "epoch":
			s.Int64(&m.Epoch)
		case "totalQueues":
			s.Int32(&m.TotalQueues)
		case "dirty":
			s.Bool(&m.Dirty)
		case "currIdMap":
			for logical := range s.Members {
				id := messages.QueueID{Logical: int32(s.ToInt(logical, math.MaxInt32))}
				s.Int32(&id.Physical)
				m.Queues = append(m.Queues, id)
			}
		default:
			s.Skip()
		}
	}
	sortBy(m.Queues, func(id messages.QueueID) int32 { return id.Logical })
	return m
}

func scanClusters(s *wire.Scanner) *messages.Clusters {
	clusters := &messages.Clusters{}
	for range s.Only("brokerAddrTable") {
		for range s.Members {
			clusters.Groups = append(clusters.Groups, scanGroup(s))
		}
	}
	sortBy(clusters.Groups, func(g messages.Group) string { return g.Name })
	return clusters
}

func scanTopicList(s *wire.Scanner) *messages.TopicList {
	list := &messages.TopicList{}
	for key := range s.Members {
		switch key {
		case "brokerAddr":
			s.Text(&list.BrokerAddr)
		case "topicList":
			list.Topics = s.Texts()
		default:
			s.Skip()
		}
	}
	slices.Sort(list.Topics)
	return list
}

func scanTable(s *wire.Scanner) map[string]string {
	values := map[string]string{}
	for range s.Only("table") {
		for key := range s.Members {
			if value, present := s.Loose(); present {
				values[strings.Clone(key)] = strings.Clone(value)
			}
		}
	}
	return values
}

func scanDataVersion(s *wire.Scanner) (v messages.DataVersion) {
	for key := range s.Members {
		switch key {
		case "counter":
			s.Int64(&v.Counter)
		case "stateVersion":
			s.Int64(&v.StateVersion)
		case "timestamp":
			s.Int64(&v.Timestamp)
		default:
			s.Skip()
		}
	}
	return v
}

func sortBy[E any, K cmp.Ordered](list []E, key func(E) K) {
	slices.SortStableFunc(list, func(a, b E) int { return cmp.Compare(key(a), key(b)) })
}
