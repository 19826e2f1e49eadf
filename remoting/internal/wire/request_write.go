package wire

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

// EncodeRequest returns the frame for a request. The caller sets its Opaque.
func EncodeRequest(message messages.Request) (*Frame, error) {
	switch r := message.(type) {
	case *messages.PutKV:
		return request(CodePutKV, nil, "namespace", r.Namespace, "key", r.Key, "value", r.Value), nil
	case *messages.GetKV:
		return request(CodeGetKV, nil, "namespace", r.Namespace, "key", r.Key), nil
	case *messages.DeleteKV:
		return request(CodeDeleteKV, nil, "namespace", r.Namespace, "key", r.Key), nil
	case *messages.ListKV:
		return request(CodeListKV, nil, "namespace", r.Namespace), nil
	case *messages.ListNamespaces:
		return request(CodeListNamespaces, nil), nil
	case *messages.RegisterBroker:
		return encodeRegistration(r), nil
	case *messages.UnregisterBroker:
		return request(CodeUnregisterBroker, nil,
			"clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr, "brokerId", formatInt(r.ID)), nil
	case *messages.Heartbeat:
		return request(CodeHeartbeat, nil, "clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr), nil
	case *messages.QueryDataVersion:
		// Java's server requires a brokerId, and does not use it.
		return request(CodeQueryDataVersion, appendDataVersion(nil, r.Version),
			"clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr, "brokerId", "0"), nil
	case *messages.GetMembers:
		return request(CodeGetMembers, nil, "clusterName", r.Cluster, "brokerName", r.Group), nil
	case *messages.GetRoute:
		if r.Zone != "" {
			return request(CodeGetRoute, nil, "topic", r.Topic, "__ZONE_MODE", "true", "__ZONE_NAME", r.Zone), nil
		}
		return request(CodeGetRoute, nil, "topic", r.Topic), nil
	case *messages.GetClusters:
		return request(CodeGetClusters, nil), nil
	case *messages.WipeWritePerm:
		return request(CodeWipeWritePerm, nil, "brokerName", r.Group), nil
	case *messages.AddWritePerm:
		return request(CodeAddWritePerm, nil, "brokerName", r.Group), nil
	case *messages.DeleteTopic:
		f := request(CodeDeleteTopic, nil, "topic", r.Topic)
		f.addIfSet("clusterName", r.Cluster)
		return f, nil
	case *messages.RegisterTopic:
		return request(CodeRegisterTopic, appendRoute(nil, &messages.Route{Queues: r.Queues}, bareKeys), "topic", r.Topic), nil
	case *messages.ListTopics:
		return encodeListTopics(r)
	case *messages.GetSettings:
		return request(CodeGetSettings, nil), nil
	case *messages.UpdateSettings:
		return request(CodeUpdateSettings, properties.Format(r.Changes)), nil
	}
	return nil, messages.ErrUnsupported.With(fmt.Sprintf("RocketMQ's protocol has no %T", message))
}

func encodeListTopics(r *messages.ListTopics) (*Frame, error) {
	codes := topicListCodes()
	switch {
	case r.Filter < 0 || int(r.Filter) >= len(codes):
		return nil, messages.ErrFailed.With(fmt.Sprintf("unknown topic filter %d", r.Filter))
	case r.Filter == messages.ClusterTopics:
		return request(CodeClusterTopics, nil, "cluster", r.Cluster), nil
	}
	return request(codes[r.Filter], nil), nil
}

// EncodeNotice returns the one-way frame that tells a broker of a new lowest id.
func EncodeNotice(n *messages.LowestIDChanged) *Frame {
	f := request(CodeLowestIDChanged, nil, "minBrokerId", formatInt(n.LowestID), "minBrokerAddr", n.LowestAddr)
	f.addIfSet("haBrokerAddr", n.HAAddr)
	f.addIfSet("offlineBrokerAddr", n.OfflineAddr)
	f.Flag = FlagOneWay
	return f
}

func request(code int64, body []byte, keysAndValues ...string) *Frame {
	f := &Frame{Header: Header{Code: code, Version: Version}, Body: body}
	for pair := range slices.Chunk(keysAndValues, 2) {
		f.Fields = append(f.Fields, Field{pair[0], pair[1]})
	}
	return f
}

func (h *Header) addIfSet(key, value string) {
	if value != "" {
		h.Fields = append(h.Fields, Field{key, value})
	}
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }
