package wire

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Longer timeouts, such as Java's Long.MAX_VALUE, would overflow a deadline.
const longestTimeout = 100 * 365 * 24 * time.Hour

func bodyChecksum(body []byte) int64 { return int64(crc32.ChecksumIEEE(body) & math.MaxInt32) }

func (d *requestDecoder) registration() *messages.RegisterBroker {
	r := &messages.RegisterBroker{
		Cluster: d.required("clusterName"), Group: d.required("brokerName"), Addr: d.required("brokerAddr"),
		ID: d.integer("brokerId"), HAAddr: d.optional("haServerAddr"), Zone: d.optional("__ZONE_NAME"),
	}
	if d.has("enableActingMaster") {
		if r.ActingMaster = messages.ActingMasterOff; d.Fields.isTrue("enableActingMaster") {
			r.ActingMaster = messages.ActingMasterOn
		}
	}
	if d.has("heartbeatTimeoutMillis") {
		millis := d.integer("heartbeatTimeoutMillis")
		if millis <= 0 {
			d.fail(fmt.Errorf("the field heartbeatTimeoutMillis is %d, but must be positive", millis))
		}
		r.Timeout = time.Duration(min(millis, longestTimeout.Milliseconds())) * time.Millisecond
	}
	if d.has("bodyCrc32") {
		if sum := d.integer("bodyCrc32"); sum != 0 && sum != bodyChecksum(d.Body) {
			d.fail(errors.New("crc32 not match: the field bodyCrc32 is not the body's checksum"))
		}
	}
	switch {
	case d.err != nil || len(d.Body) == 0:
	case d.Body[0] == zlibMagic: // The field "compressed" cannot be trusted: 5.x always sends false.
		d.failBody(inflateRegistration(r, d.Frame, d.limits))
	case d.Version < versionWrappedRegistration:
		d.scanBody(func(s *scanner) { s.topicWrapper(r) })
	default:
		d.scanBody(func(s *scanner) { s.registration(r) })
	}
	return r
}

func (s *scanner) registration(r *messages.RegisterBroker) {
	for key := range s.members {
		switch key {
		case "filterServerList":
			r.FilterServers = s.texts()
		case "topicConfigSerializeWrapper":
			s.topicWrapper(r)
		default:
			s.skip()
		}
	}
}

func (s *scanner) topicWrapper(r *messages.RegisterBroker) {
	for key := range s.members {
		switch key {
		case "dataVersion":
			r.Version = s.dataVersion()
		case "topicConfigTable":
			r.Topics = s.topicTable()
		case "topicQueueMappingInfoMap":
			for topic := range s.members {
				if !s.null() {
					m := s.mapping()
					m.Topic = strings.Clone(topic)
					r.Mappings = append(r.Mappings, m)
				}
			}
		default:
			s.skip()
		}
	}
}

func encodeRegistration(r *messages.RegisterBroker) *Frame {
	body := appendTexts([]byte(`{"filterServerList":`), r.FilterServers)
	body = appendDataVersion(append(body, `,"topicConfigSerializeWrapper":{"dataVersion":`...), r.Version)
	body = append(body, `,"topicConfigTable":{`...)
	for _, topic := range r.Topics {
		body = appendInt(append(appendKey(body, topic.Name), `{"perm":`...), topic.Perm)
		body = appendInt(append(body, `,"readQueueNums":`...), topic.ReadQueues)
		body = appendText(append(body, `,"topicName":`...), topic.Name)
		body = appendInt(append(body, `,"topicSysFlag":`...), topic.SysFlag)
		body = append(appendInt(append(body, `,"writeQueueNums":`...), topic.WriteQueues), '}')
	}
	body = append(body, `},"topicQueueMappingInfoMap":{`...)
	for _, m := range r.Mappings {
		m.Group, m.Scope = cmp.Or(m.Group, r.Group), cmp.Or(m.Scope, "__global__")
		body = appendMapping(appendKey(body, m.Topic), &m, bareKeys)
	}
	body = append(body, "}}}"...)

	f := request(CodeRegisterBroker, body, "clusterName", r.Cluster, "brokerName", r.Group, "brokerAddr", r.Addr,
		"brokerId", formatInt(r.ID), "haServerAddr", r.HAAddr, "compressed", "false", "bodyCrc32", formatInt(bodyChecksum(body)))
	f.addIfSet("__ZONE_NAME", r.Zone)
	if r.Timeout != 0 {
		f.addIfSet("heartbeatTimeoutMillis", formatInt(cmp.Or(r.Timeout.Milliseconds(), 1)))
	}
	if r.ActingMaster != messages.ActingMasterUnknown {
		f.addIfSet("enableActingMaster", strconv.FormatBool(r.ActingMaster == messages.ActingMasterOn))
	}
	return f
}
