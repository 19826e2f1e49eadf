package protocol

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Bodies have no white space, which some clients misread, and have every member
// that is not optional, which others require. Members are sorted, so that equal
// state gives equal bytes.

// AppendRoute appends the body that carries a route.
func AppendRoute(out []byte, route *messages.Route, style wire.KeyStyle) []byte {
	out = append(out, `{"brokerDatas":[`...)
	for i := range route.Groups {
		out = appendGroup(wire.Comma(out), &route.Groups[i], style)
	}
	out = appendFilterServers(append(out, `],"filterServerTable":`...), route.Groups)
	if route.Ordered {
		out = wire.AppendText(append(out, `,"orderTopicConf":`...), route.OrderConf)
	}
	out = append(out, `,"queueDatas":[`...)
	for i := range route.Queues {
		out = appendQueue(wire.Comma(out), &route.Queues[i])
	}
	out = append(out, ']')
	if len(route.Mappings) > 0 {
		out = append(out, `,"topicQueueMappingByBroker":{`...)
		for i := range route.Mappings {
			out = appendMapping(wire.AppendKey(out, route.Mappings[i].Group), &route.Mappings[i], style)
		}
		out = append(out, '}')
	}
	return append(out, '}')
}

func appendGroup(out []byte, g *messages.Group, style wire.KeyStyle) []byte {
	out = appendMembership(out, g, style)
	out = strconv.AppendBool(append(out, `,"enableActingMaster":`...), g.ActingMaster)
	if g.Zone != "" {
		out = wire.AppendText(append(out, `,"zoneName":`...), g.Zone)
	}
	return append(out, '}')
}

// appendMembership appends a group's addresses, name and cluster. The caller must close the object.
func appendMembership(out []byte, g *messages.Group, style wire.KeyStyle) []byte {
	out = append(out, `{"brokerAddrs":{`...)
	for i := range g.Members {
		out = wire.AppendText(style.AppendKey(out, g.Members[i].ID), g.Members[i].Addr)
	}
	out = wire.AppendText(append(out, `},"brokerName":`...), g.Name)
	return wire.AppendText(append(out, `,"cluster":`...), g.Cluster)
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
	out = wire.AppendText(append(out, `{"brokerName":`...), q.Group)
	out = wire.AppendInt(append(out, `,"perm":`...), q.Perm)
	out = wire.AppendInt(append(out, `,"readQueueNums":`...), q.ReadQueues)
	out = wire.AppendInt(append(out, `,"topicSysFlag":`...), q.SysFlag)
	out = wire.AppendInt(append(out, `,"writeQueueNums":`...), q.WriteQueues)
	return append(out, '}')
}

func appendMapping(out []byte, m *messages.Mapping, style wire.KeyStyle) []byte {
	out = append(wire.AppendText(append(out, `{"bname":`...), m.Group), `,"currIdMap":{`...)
	for _, id := range m.Queues {
		out = wire.AppendInt(style.AppendKey(out, int64(id.Logical)), id.Physical)
	}
	out = strconv.AppendBool(append(out, `},"dirty":`...), m.Dirty)
	out = wire.AppendInt(append(out, `,"epoch":`...), m.Epoch)
	out = wire.AppendText(append(out, `,"scope":`...), m.Scope)
	out = wire.AppendText(append(out, `,"topic":`...), m.Topic)
	out = wire.AppendInt(append(out, `,"totalQueues":`...), m.TotalQueues)
	return append(out, '}')
}

func appendClusters(out []byte, groups []messages.Group) []byte {
	clusters := map[string][]string{}
	out = append(out, `{"brokerAddrTable":{`...)
	for i, g := range groups {
		out = appendGroup(wire.AppendKey(out, g.Name), &groups[i], wire.BareKeys)
		clusters[g.Cluster] = append(clusters[g.Cluster], g.Name)
	}
	return append(appendMap(append(out, `},"clusterAddrTable":`...), clusters, appendTexts), '}')
}

func appendTopicList(out []byte, list *messages.TopicList) []byte {
	out = append(out, '{')
	if list.BrokerAddr != "" {
		out = wire.AppendText(wire.AppendKey(out, "brokerAddr"), list.BrokerAddr)
	}
	return append(appendTexts(wire.AppendKey(out, "topicList"), list.Topics), '}')
}

func appendTable(out []byte, values map[string]string) []byte {
	return append(appendMap(append(out, `{"table":`...), values, wire.AppendText), '}')
}

func appendDataVersion(out []byte, v messages.DataVersion) []byte {
	out = wire.AppendInt(append(out, `{"counter":`...), v.Counter)
	out = wire.AppendInt(append(out, `,"stateVersion":`...), v.StateVersion)
	out = wire.AppendInt(append(out, `,"timestamp":`...), v.Timestamp)
	return append(out, '}')
}

func appendTexts(out []byte, texts []string) []byte {
	out = append(out, '[')
	for _, text := range texts {
		out = wire.AppendText(wire.Comma(out), text)
	}
	return append(out, ']')
}

func appendMap[V any](out []byte, values map[string]V, appendValue func([]byte, V) []byte) []byte {
	out = append(out, '{')
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = appendValue(wire.AppendKey(out, key), values[key])
	}
	return append(out, '}')
}

// appendJSON appends standard JSON, for the bodies that have no integer keys to leave bare.
func appendJSON[T any](out []byte, value T) []byte {
	data, _ := json.Marshal(value) // Plain data always encodes.
	return append(out, data...)
}
