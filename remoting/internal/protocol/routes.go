package protocol

import (
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// CodeGetRoute is the code of [messages.GetRoute].
const CodeGetRoute = 105

var routeEntries = []Entry{
	entry(CodeGetRoute,
		func(d *requestReader) *messages.GetRoute {
			r, refusal := ReadLookup(&d.Header)
			if refusal != nil {
				d.fail(refusal)
			}
			return &messages.GetRoute{Topic: strings.Clone(r.Topic), Zone: strings.Clone(r.Zone)}
		},
		func(r *messages.GetRoute) *wire.Frame {
			if r.Zone != "" {
				return request(nil, "topic", r.Topic, "__ZONE_MODE", "true", "__ZONE_NAME", r.Zone)
			}
			return request(nil, "topic", r.Topic)
		},
		routeReply),
	boundEntry(106, clustersReply, func(binding, *messages.GetClusters) {}),
	boundEntry(901, membersReply, func(b binding, r *messages.GetMembers) {
		b.required("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
	}),
}

var routeReply = replyForm[*messages.Route]{
	read: func(d *replyReader) *messages.Route { return scanRoute(d.json) },
	body: AppendRoute,
}

var clustersReply = replyForm[*messages.Clusters]{
	read: func(d *replyReader) *messages.Clusters { return scanClusters(d.json) },
	body: func(out []byte, r *messages.Clusters, _ wire.KeyStyle) []byte { return appendClusters(out, r.Groups) },
}

var membersReply = replyForm[*messages.Members]{
	read: func(d *replyReader) *messages.Members {
		var g messages.Group
		for range d.json.Only("brokerMemberGroup") {
			g = scanGroup(d.json)
		}
		return &messages.Members{Cluster: g.Cluster, Group: g.Name, Members: g.Members}
	},
	body: func(out []byte, r *messages.Members, _ wire.KeyStyle) []byte {
		group := messages.Group{Name: r.Group, Cluster: r.Cluster, Members: r.Members}
		return append(appendMembership(append(out, `{"brokerMemberGroup":`...), &group, wire.BareKeys), "}}"...)
	},
}

// ReadLookup reads a request of [CodeGetRoute] without allocating, so the result
// borrows its strings from h.
func ReadLookup(h *wire.Header) (messages.GetRoute, *messages.Error) {
	topic, ok := h.Fields.Lookup("topic")
	if !ok {
		return messages.GetRoute{}, missing("topic")
	}
	if h.Fields.IsTrue("__ZONE_MODE") {
		return messages.GetRoute{Topic: topic, Zone: h.Fields.Get("__ZONE_NAME")}, nil
	}
	return messages.GetRoute{Topic: topic}, nil
}
