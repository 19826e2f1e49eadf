package wire

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

// A remark may quote the request, which must not make the reply as large.
const maxRemarkSize = 4096

// Ticket is what the reply to a request needs to know of it.
type Ticket struct {
	Code   int64
	Style  KeyStyle // Of a route; other bodies always have bare keys.
	opaque int64
	format Format
	oneWay bool
}

// Ticket returns the ticket for replying to a request. It borrows nothing.
func (h *Header) Ticket() Ticket {
	return Ticket{
		Code: h.Code, opaque: h.Opaque, format: h.Format, oneWay: h.Flag&FlagOneWay != 0,
		Style: KeyStyle(h.Version >= versionStandardJSON || h.Fields.isTrue("acceptStandardJsonOnly")),
	}
}

func (t Ticket) header() Header {
	return Header{Format: t.format, Version: Version, Opaque: t.opaque, Flag: FlagReply}
}

// AppendReply appends the reply's frame, or nothing if the request was one-way.
func (t Ticket) AppendReply(out []byte, reply messages.Reply) []byte {
	if t.oneWay {
		return out
	}
	start, h := len(out), t.header()
	t.fillHeader(&h, reply)
	out, err := h.begin(out)
	if err != nil {
		return t.AppendReply(out, messages.ErrFailed.With(err.Error()))
	}
	return finish(t.appendBody(out, reply), start)
}

// AppendRoute appends the body that carries a route.
func (t Ticket) AppendRoute(out []byte, route *messages.Route) []byte {
	return appendRoute(out, route, t.Style)
}

// AppendSuccess is AppendReply for a body that is encoded already.
func (t Ticket) AppendSuccess(out, body []byte) []byte {
	if t.oneWay {
		return out
	}
	out, _ = (&Frame{t.header(), body}).Append(out) // Without fields, the header fits.
	return out
}

func (t Ticket) fillHeader(h *Header, reply messages.Reply) {
	switch r := reply.(type) {
	case *messages.Error:
		h.Code, h.Remark = int64(r.Code), r.Error()
		if len(h.Remark) > maxRemarkSize {
			h.Remark = strings.ToValidUTF8(h.Remark[:maxRemarkSize], "") + "…"
		}
	case *messages.Value:
		h.Fields = Fields{{"value", r.Value}}
	case *messages.Registered:
		h.addIfSet("haServerAddr", r.MasterHAAddr)
		h.addIfSet("masterAddr", r.MasterAddr)
	case *messages.VersionStatus:
		h.Fields = Fields{{"changed", strconv.FormatBool(r.Changed)}}
	case *messages.TopicCount:
		h.Fields = Fields{{topicCountField(t.Code), strconv.Itoa(r.Count)}}
	case *messages.SettingsUpdated:
		h.Remark = r.Note
	}
}

func (t Ticket) appendBody(out []byte, reply messages.Reply) []byte {
	switch r := reply.(type) {
	case *messages.Route:
		return t.AppendRoute(out, r)
	case *messages.Clusters:
		return appendClusters(out, r.Groups)
	case *messages.Members:
		group := messages.Group{Name: r.Group, Cluster: r.Cluster, Members: r.Members}
		return append(appendMembership(append(out, `{"brokerMemberGroup":`...), &group, bareKeys), "}}"...)
	case *messages.TopicList:
		return appendTopicList(out, r)
	case *messages.Namespaces:
		return append(appendTexts(append(out, `{"namespaces":`...), r.Names), '}')
	case *messages.Table:
		if t.Code == CodeGetSettings {
			return append(out, properties.Format(r.Values)...)
		}
		return appendTable(out, r.Values)
	case *messages.Registered:
		if r.OrderConfs != nil {
			return appendTable(out, r.OrderConfs)
		}
	case *messages.VersionStatus:
		if r.Stored != nil {
			return appendDataVersion(out, *r.Stored)
		}
	}
	return out
}

func topicCountField(code int64) string {
	if code == CodeWipeWritePerm {
		return "wipeTopicCount"
	}
	return "addTopicCount"
}

// NoTopic returns the error for a lookup of an unknown topic.
func NoTopic(topic string) *messages.Error {
	return messages.ErrNoTopic.With(fmt.Sprintf("%v: %s", messages.ErrNoTopic, topic))
}
