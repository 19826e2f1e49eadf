package protocol

import (
	"math"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

var topicEntries = []Entry{
	topicListEntry(206, messages.AllTopics),
	topicListEntry(224, messages.ClusterTopics),
	topicListEntry(304, messages.SystemTopics),
	topicListEntry(311, messages.UnitTopics),
	topicListEntry(312, messages.UnitSubscribedTopics),
	topicListEntry(313, messages.UnitSubscribedOnlyTopics),
	entry(217, readRegisterTopic,
		func(r *messages.RegisterTopic) *wire.Frame {
			return request(AppendRoute(nil, &messages.Route{Queues: r.Queues}, wire.BareKeys), "topic", r.Topic)
		},
		doneReply),
	boundEntry(216, doneReply, func(b binding, r *messages.DeleteTopic) {
		b.required("topic", &r.Topic)
		b.omitEmpty("clusterName", &r.Cluster)
	}),
	boundEntry(205, topicCountReply("wipeTopicCount"), func(b binding, r *messages.WipeWritePerm) {
		b.required("brokerName", &r.Group)
	}),
	boundEntry(327, topicCountReply("addTopicCount"), func(b binding, r *messages.AddWritePerm) {
		b.required("brokerName", &r.Group)
	}),
}

// topicListEntry is the entry for one filter of [messages.ListTopics]. RocketMQ has a code for each.
func topicListEntry(code int64, filter messages.TopicFilter) Entry {
	byCluster := filter == messages.ClusterTopics
	return entry(code,
		func(d *requestReader) *messages.ListTopics {
			if byCluster {
				return &messages.ListTopics{Filter: filter, Cluster: d.required("cluster")}
			}
			return &messages.ListTopics{Filter: filter}
		},
		func(r *messages.ListTopics) *wire.Frame {
			switch {
			case r.Filter != filter:
				return nil
			case byCluster:
				return request(nil, "cluster", r.Cluster)
			}
			return request(nil)
		},
		topicListReply)
}

var topicListReply = replyForm[*messages.TopicList]{
	read: func(d *replyReader) *messages.TopicList { return scanTopicList(d.json) },
	body: func(out []byte, r *messages.TopicList, _ wire.KeyStyle) []byte { return appendTopicList(out, r) },
}

func readRegisterTopic(d *requestReader) *messages.RegisterTopic {
	r := &messages.RegisterTopic{Topic: d.required("topic")}
	if len(d.Body) > 0 {
		d.scanBody(func(s *wire.Scanner) {
			for range s.Only("queueDatas") {
				r.Queues = scanQueues(s)
			}
		})
	}
	return r
}

func topicCountReply(field string) replyForm[*messages.TopicCount] {
	return replyForm[*messages.TopicCount]{
		read: func(d *replyReader) *messages.TopicCount {
			return &messages.TopicCount{Count: int(d.json.ToInt(d.field(field), math.MaxInt32))}
		},
		header: func(h *wire.Header, r *messages.TopicCount) { h.Fields.AddIfSet(field, strconv.Itoa(r.Count)) },
	}
}
