package wire

import (
	"fmt"
	"math"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// ReplyDepth is ample nesting for any name server's reply.
const ReplyDepth = 64

// Reply returns what f says in answer to a request with this code. A refusal is
// a [*messages.Error]. The result borrows nothing from f.
func (f *Frame) Reply(code int64) (messages.Reply, error) {
	if f.Code != 0 {
		return nil, messages.Code(f.Code).With(strings.Clone(f.Remark))
	}
	if code == CodeGetSettings {
		values, err := parseProperties(f.Body)
		return &messages.Table{Values: values}, err
	}
	s := scanner{data: borrow(f.Body), maxDepth: ReplyDepth}
	reply := f.scanReply(code, &s)
	if s.err != nil {
		return nil, fmt.Errorf("malformed reply to request %d: %w", code, s.err)
	}
	return reply, nil
}

func (f *Frame) scanReply(code int64, s *scanner) messages.Reply {
	field := func(key string) string { return strings.Clone(f.Fields.Get(key)) }
	switch code {
	case CodeGetKV:
		return &messages.Value{Value: field("value")}
	case CodeListKV:
		return &messages.Table{Values: s.table()}
	case CodeListNamespaces:
		reply := &messages.Namespaces{}
		for range s.only("namespaces") {
			reply.Names = s.texts()
		}
		return reply
	case CodeRegisterBroker:
		reply := &messages.Registered{MasterAddr: field("masterAddr"), MasterHAAddr: field("haServerAddr")}
		if len(f.Body) > 0 {
			reply.OrderConfs = s.table()
		}
		return reply
	case CodeQueryDataVersion:
		reply := &messages.VersionStatus{Changed: f.Fields.isTrue("changed")}
		if len(f.Body) > 0 {
			reply.Stored = new(s.dataVersion())
		}
		return reply
	case CodeGetMembers:
		var g messages.Group
		for range s.only("brokerMemberGroup") {
			g = s.group()
		}
		return &messages.Members{Cluster: g.Cluster, Group: g.Name, Members: g.Members}
	case CodeGetRoute:
		return s.route()
	case CodeGetClusters:
		return s.clusters()
	case CodeWipeWritePerm, CodeAddWritePerm:
		return &messages.TopicCount{Count: int(s.toInt(field(topicCountField(code)), math.MaxInt32))}
	case CodeAllTopics, CodeClusterTopics, CodeSystemTopics, CodeUnitTopics, CodeUnitSubscribedTopics, CodeUnitSubscribedOnlyTopics:
		return s.topicList()
	case CodeUpdateSettings:
		return &messages.SettingsUpdated{Note: strings.Clone(f.Remark)}
	}
	return &messages.Done{}
}
