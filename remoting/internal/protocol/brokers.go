package protocol

import (
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// The codes that the server treats specially.
const (
	CodeRegisterBroker = 103
	CodeHeartbeat      = 904
)

var brokerEntries = []Entry{
	entry(CodeRegisterBroker, readRegistration, writeRegistration, registeredReply),
	boundEntry(104, doneReply, func(b binding, r *messages.UnregisterBroker) {
		b.required("clusterName", &r.Cluster)
		b.required("brokerName", &r.Group)
		b.required("brokerAddr", &r.Addr)
		b.integer("brokerId", &r.ID)
	}),
	boundEntry(CodeHeartbeat, doneReply, func(b binding, r *messages.Heartbeat) {
		if b.from != nil && isForController(b.from) {
			b.from.fail(messages.ErrUnsupported.With("a ControllerHeartbeat must go to the controller's port"))
		}
		bindHeartbeat(b, r)
	}),
	entry(322,
		func(d *requestReader) *messages.QueryDataVersion {
			r := &messages.QueryDataVersion{
				Cluster: d.required("clusterName"), Group: d.optional("brokerName"), Addr: d.required("brokerAddr"),
			}
			d.scanBody(func(s *wire.Scanner) { r.Version = scanDataVersion(s) })
			return r
		},
		func(r *messages.QueryDataVersion) *wire.Frame {
			// Java's server requires a brokerId, and does not use it.
			return request(appendDataVersion(nil, r.Version),
				"clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr, "brokerId", "0")
		},
		versionStatusReply),
}

var registeredReply = replyForm[*messages.Registered]{
	read: func(d *replyReader) *messages.Registered {
		r := &messages.Registered{MasterAddr: d.field("masterAddr"), MasterHAAddr: d.field("haServerAddr")}
		if len(d.Body) > 0 {
			r.OrderConfs = scanTable(d.json)
		}
		return r
	},
	header: func(h *wire.Header, r *messages.Registered) {
		h.Fields.AddIfSet("haServerAddr", r.MasterHAAddr)
		h.Fields.AddIfSet("masterAddr", r.MasterAddr)
	},
	body: func(out []byte, r *messages.Registered, _ wire.KeyStyle) []byte {
		if r.OrderConfs == nil {
			return out
		}
		return appendTable(out, r.OrderConfs)
	},
}

var versionStatusReply = replyForm[*messages.VersionStatus]{
	read: func(d *replyReader) *messages.VersionStatus {
		r := &messages.VersionStatus{Changed: d.Fields.IsTrue("changed")}
		if len(d.Body) > 0 {
			r.Stored = new(scanDataVersion(d.json))
		}
		return r
	},
	header: func(h *wire.Header, r *messages.VersionStatus) {
		h.Fields.AddIfSet("changed", strconv.FormatBool(r.Changed))
	},
	body: func(out []byte, r *messages.VersionStatus, _ wire.KeyStyle) []byte {
		if r.Stored == nil {
			return out
		}
		return appendDataVersion(out, *r.Stored)
	},
}

func bindHeartbeat(b binding, r *messages.Heartbeat) {
	b.required("clusterName", &r.Cluster)
	b.optional("brokerName", &r.Group)
	b.required("brokerAddr", &r.Addr)
}

// isForController recognises our client's [messages.ControllerHeartbeat], which shares its code with the name
// server's heartbeat and would otherwise pass for one. RocketMQ's brokers are answered as Java's server does.
func isForController(d *requestReader) bool {
	return d.Language == wire.Go && d.has("electionPriority")
}

// HeartbeatIn returns a heartbeat for the broker that a registration's header names, without reading the body.
// It returns false if the header names no broker.
func HeartbeatIn(registration *wire.Frame) (*messages.Heartbeat, bool) {
	d, heartbeat := &requestReader{Frame: registration}, &messages.Heartbeat{ForRefusal: true}
	bindHeartbeat(binding{from: d}, heartbeat)
	return heartbeat, d.err == nil
}

// WriteNotice returns the one-way frame that tells a broker of its group's new
// lowest id. A name server sends this request, and never serves it.
func WriteNotice(n *messages.LowestIDChanged) *wire.Frame {
	f := request(nil, "minBrokerId", formatInt(n.LowestID), "minBrokerAddr", n.LowestAddr)
	f.Fields.AddIfSet("haBrokerAddr", n.HAAddr)
	f.Fields.AddIfSet("offlineBrokerAddr", n.OfflineAddr)
	f.Code, f.Flag, f.Language = 905, wire.FlagOneWay, wire.Java
	return f
}

// IsLong reports whether a reply to a request that is usually short takes as long
// to encode, and as much memory, as a list does.
func IsLong(reply messages.Reply) bool {
	const longTable, longValue = 1000, 64 << 10
	switch reply := reply.(type) {
	case *messages.Registered:
		return len(reply.OrderConfs) >= longTable
	case *messages.Value:
		return len(reply.Value) >= longValue
	}
	return false
}
