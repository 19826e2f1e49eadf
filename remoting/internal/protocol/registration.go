package protocol

import (
	"cmp"
	"errors"
	"hash/crc32"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Longer timeouts, such as Java's Long.MAX_VALUE, would overflow a deadline.
const longestTimeout = 100 * 365 * 24 * time.Hour

// The releases at which a broker's registration changes its form.
const (
	versionWrappedRegistration = 37  // 3.0.11
	versionStaticTopics        = 413 // 5.0.0
)

func bodyChecksum(body []byte) int64 { return int64(crc32.ChecksumIEEE(body) & math.MaxInt32) }

func readRegistration(d *requestReader) *messages.RegisterBroker {
	r := &messages.RegisterBroker{
		Cluster: d.required("clusterName"), Group: d.required("brokerName"), Addr: d.required("brokerAddr"),
		ID: d.integer("brokerId"), HAAddr: d.optional("haServerAddr"), Zone: d.optional("__ZONE_NAME"),
	}
	if d.has("enableActingMaster") {
		r.ActingMaster = messages.ActingMasterOff
		if d.Fields.IsTrue("enableActingMaster") {
			r.ActingMaster = messages.ActingMasterOn
		}
	}
	r.Timeout = d.timeout("heartbeatTimeoutMillis", 0, longestTimeout)
	sum := d.integerOr("bodyCrc32", 0)
	if sum != 0 && sum != bodyChecksum(d.Body) {
		d.fail(errors.New("crc32 not match: the field bodyCrc32 is not the body's checksum"))
	}
	switch {
	case d.err != nil || len(d.Body) == 0:
	case d.Body[0] == zlibMagic: // The field "compressed" cannot be trusted: 5.x always sends false.
		d.failBody(inflateRegistration(r, d.Frame, d.limits))
	case d.Version < versionWrappedRegistration:
		d.scanBody(func(s *wire.Scanner) { scanTopicWrapper(s, r) })
	default:
		d.scanBody(func(s *wire.Scanner) { scanRegistration(s, r) })
	}
	return r
}

func scanRegistration(s *wire.Scanner, r *messages.RegisterBroker) {
	for key := range s.Members {
		switch key {
		case "filterServerList":
			r.FilterServers = s.Texts()
		case "topicConfigSerializeWrapper":
			scanTopicWrapper(s, r)
		default:
			s.Skip()
		}
	}
}

func scanTopicWrapper(s *wire.Scanner, r *messages.RegisterBroker) {
	for key := range s.Members {
		switch key {
		case "dataVersion":
			r.Version = scanDataVersion(s)
		case "topicConfigTable":
			r.Topics = scanTopicTable(s)
		case "topicQueueMappingInfoMap":
			for topic := range s.Members {
				if !s.Null() {
					m := scanMapping(s)
					m.Topic = strings.Clone(topic)
					r.Mappings = append(r.Mappings, m)
				}
			}
		default:
			s.Skip()
		}
	}
}

func writeRegistration(r *messages.RegisterBroker) *wire.Frame {
	body := appendTexts([]byte(`{"filterServerList":`), r.FilterServers)
	body = appendDataVersion(append(body, `,"topicConfigSerializeWrapper":{"dataVersion":`...), r.Version)
	body = append(body, `,"topicConfigTable":{`...)
	for _, topic := range r.Topics {
		body = wire.AppendInt(append(wire.AppendKey(body, topic.Name), `{"perm":`...), topic.Perm)
		body = wire.AppendInt(append(body, `,"readQueueNums":`...), topic.ReadQueues)
		body = wire.AppendText(append(body, `,"topicName":`...), topic.Name)
		body = wire.AppendInt(append(body, `,"topicSysFlag":`...), topic.SysFlag)
		body = append(wire.AppendInt(append(body, `,"writeQueueNums":`...), topic.WriteQueues), '}')
	}
	body = append(body, `},"topicQueueMappingInfoMap":{`...)
	for _, m := range r.Mappings {
		m.Group, m.Scope = cmp.Or(m.Group, r.Group), cmp.Or(m.Scope, "__global__")
		body = appendMapping(wire.AppendKey(body, m.Topic), &m, wire.BareKeys)
	}
	body = append(body, "}}}"...)

	f := request(body, "clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr,
		"brokerId", formatInt(r.ID), "haServerAddr", r.HAAddr,
		"compressed", "false", "bodyCrc32", formatInt(bodyChecksum(body)))
	f.Fields.AddIfSet("__ZONE_NAME", r.Zone)
	if r.Timeout != 0 {
		f.Fields.AddIfSet("heartbeatTimeoutMillis", formatInt(cmp.Or(r.Timeout.Milliseconds(), 1)))
	}
	if r.ActingMaster != messages.ActingMasterUnknown {
		f.Fields.AddIfSet("enableActingMaster", strconv.FormatBool(r.ActingMaster == messages.ActingMasterOn))
	}
	return f
}
