package wire

import (
	"maps"
	"slices"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
)

// Bodies have no white space, which some clients misread, and have every member
// that is not optional, which others require. Members are sorted, so that equal
// state gives equal bytes.

func appendRoute(out []byte, route *messages.Route, style KeyStyle) []byte {
	out = append(out, `{"brokerDatas":[`...)
	for i := range route.Groups {
		out = appendGroup(comma(out), &route.Groups[i], style)
	}
	out = appendFilterServers(append(out, `],"filterServerTable":`...), route.Groups)
	if route.Ordered {
		out = appendText(append(out, `,"orderTopicConf":`...), route.OrderConf)
	}
	out = append(out, `,"queueDatas":[`...)
	for i := range route.Queues {
		out = appendQueue(comma(out), &route.Queues[i])
	}
	out = append(out, ']')
	if len(route.Mappings) > 0 {
		out = append(out, `,"topicQueueMappingByBroker":{`...)
		for i := range route.Mappings {
			out = appendMapping(appendKey(out, route.Mappings[i].Group), &route.Mappings[i], style)
		}
		out = append(out, '}')
	}
	return append(out, '}')
}

func appendGroup(out []byte, g *messages.Group, style KeyStyle) []byte {
	out = appendMembership(out, g, style)
	out = strconv.AppendBool(append(out, `,"enableActingMaster":`...), g.ActingMaster)
	if g.Zone != "" {
		out = appendText(append(out, `,"zoneName":`...), g.Zone)
	}
	return append(out, '}')
}

// appendMembership leaves the object open.
func appendMembership(out []byte, g *messages.Group, style KeyStyle) []byte {
	out = append(out, `{"brokerAddrs":{`...)
	for i := range g.Members {
		out = appendText(style.appendKey(out, g.Members[i].ID), g.Members[i].Addr)
	}
	out = appendText(append(out, `},"brokerName":`...), g.Name)
	return appendText(append(out, `,"cluster":`...), g.Cluster)
}

func appendFilterServers(out []byte, groups []messages.Group) []byte {
	var byAddr map[string][]string
	for i := range groups {
		for _, member := range groups[i].Members {
			if len(member.FilterServers) == 0 {
				continue
			}
			if byAddr == nil {
				byAddr = map[string][]string{}
			}
			byAddr[member.Addr] = member.FilterServers
		}
	}
	if byAddr == nil {
		return append(out, "{}"...)
	}
	return appendMap(out, byAddr, appendTexts)
}

func appendQueue(out []byte, q *messages.Queue) []byte {
	out = appendText(append(out, `{"brokerName":`...), q.Group)
	out = appendInt(append(out, `,"perm":`...), q.Perm)
	out = appendInt(append(out, `,"readQueueNums":`...), q.ReadQueues)
	out = appendInt(append(out, `,"topicSysFlag":`...), q.SysFlag)
	out = appendInt(append(out, `,"writeQueueNums":`...), q.WriteQueues)
	return append(out, '}')
}

func appendMapping(out []byte, m *messages.Mapping, style KeyStyle) []byte {
	out = append(appendText(append(out, `{"bname":`...), m.Group), `,"currIdMap":{`...)
	for _, id := range m.Queues {
		out = appendInt(style.appendKey(out, int64(id.Logical)), id.Physical)
	}
	out = strconv.AppendBool(append(out, `},"dirty":`...), m.Dirty)
	out = appendInt(append(out, `,"epoch":`...), m.Epoch)
	out = appendText(append(out, `,"scope":`...), m.Scope)
	out = appendText(append(out, `,"topic":`...), m.Topic)
	out = appendInt(append(out, `,"totalQueues":`...), m.TotalQueues)
	return append(out, '}')
}

func appendClusters(out []byte, groups []messages.Group) []byte {
	clusters := map[string][]string{}
	out = append(out, `{"brokerAddrTable":{`...)
	for i, g := range groups {
		out = appendGroup(appendKey(out, g.Name), &groups[i], bareKeys)
		clusters[g.Cluster] = append(clusters[g.Cluster], g.Name)
	}
	return append(appendMap(append(out, `},"clusterAddrTable":`...), clusters, appendTexts), '}')
}

func appendTopicList(out []byte, list *messages.TopicList) []byte {
	out = append(out, '{')
	if list.BrokerAddr != "" {
		out = appendText(appendKey(out, "brokerAddr"), list.BrokerAddr)
	}
	return append(appendTexts(appendKey(out, "topicList"), list.Topics), '}')
}

func appendTable(out []byte, values map[string]string) []byte {
	return append(appendMap(append(out, `{"table":`...), values, appendText), '}')
}

func appendDataVersion(out []byte, v messages.DataVersion) []byte {
	out = appendInt(append(out, `{"counter":`...), v.Counter)
	out = appendInt(append(out, `,"stateVersion":`...), v.StateVersion)
	out = appendInt(append(out, `,"timestamp":`...), v.Timestamp)
	return append(out, '}')
}

func appendTexts(out []byte, texts []string) []byte {
	out = append(out, '[')
	for _, text := range texts {
		out = appendText(comma(out), text)
	}
	return append(out, ']')
}

func appendMap[V any](out []byte, values map[string]V, appendValue func([]byte, V) []byte) []byte {
	out = append(out, '{')
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = appendValue(appendKey(out, key), values[key])
	}
	return append(out, '}')
}
