package wire

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/properties"
)

// Limits bounds what decoding a body may cost.
type Limits struct {
	MaxDepth    int
	MaxInflated int
	// Reserve, if set, is asked for each run of inflated bytes, and may refuse.
	Reserve func(bytes int) error
}

func missing(field string) *messages.Error {
	return messages.ErrFailed.With("the required field " + field + " is missing")
}

// Lookup returns the request in a frame of [CodeGetRoute]. It borrows its strings.
func (h *Header) Lookup() (messages.GetRoute, *messages.Error) {
	topic, ok := h.Fields.Lookup("topic")
	if !ok {
		return messages.GetRoute{}, missing("topic")
	}
	if h.Fields.isTrue("__ZONE_MODE") {
		return messages.GetRoute{Topic: topic, Zone: h.Fields.Get("__ZONE_NAME")}, nil
	}
	return messages.GetRoute{Topic: topic}, nil
}

// Request returns the request in f, which borrows nothing from it, or the reply
// that refuses it.
func (f *Frame) Request(limits Limits) (messages.Request, *messages.Error) {
	d := requestDecoder{Frame: f, limits: limits}
	request := d.decode()
	if d.err == nil {
		return request, nil
	}
	if refusal, ok := errors.AsType[*messages.Error](d.err); ok {
		return nil, refusal
	}
	return nil, messages.ErrFailed.With(d.err.Error())
}

// requestDecoder remembers its first error, so callers check once.
type requestDecoder struct {
	*Frame
	limits Limits
	err    error
}

func (d *requestDecoder) decode() messages.Request {
	switch d.Code {
	case CodePutKV:
		return &messages.PutKV{Namespace: d.required("namespace"), Key: d.required("key"), Value: d.required("value")}
	case CodeGetKV:
		return &messages.GetKV{Namespace: d.required("namespace"), Key: d.required("key")}
	case CodeDeleteKV:
		return &messages.DeleteKV{Namespace: d.required("namespace"), Key: d.required("key")}
	case CodeListKV:
		return &messages.ListKV{Namespace: d.required("namespace")}
	case CodeListNamespaces:
		return &messages.ListNamespaces{}
	case CodeRegisterBroker:
		return d.registration()
	case CodeUnregisterBroker:
		return &messages.UnregisterBroker{
			Cluster: d.required("clusterName"), Group: d.required("brokerName"), Addr: d.required("brokerAddr"), ID: d.integer("brokerId"),
		}
	case CodeHeartbeat:
		return &messages.Heartbeat{Cluster: d.required("clusterName"), Group: d.optional("brokerName"), Addr: d.required("brokerAddr")}
	case CodeQueryDataVersion:
		r := &messages.QueryDataVersion{Cluster: d.required("clusterName"), Group: d.optional("brokerName"), Addr: d.required("brokerAddr")}
		d.scanBody(func(s *scanner) { r.Version = s.dataVersion() })
		return r
	case CodeGetMembers:
		return &messages.GetMembers{Cluster: d.required("clusterName"), Group: d.required("brokerName")}
	case CodeGetRoute:
		r, refusal := d.Lookup()
		if refusal != nil {
			d.fail(refusal)
		}
		return &messages.GetRoute{Topic: strings.Clone(r.Topic), Zone: strings.Clone(r.Zone)}
	case CodeGetClusters:
		return &messages.GetClusters{}
	case CodeWipeWritePerm:
		return &messages.WipeWritePerm{Group: d.required("brokerName")}
	case CodeAddWritePerm:
		return &messages.AddWritePerm{Group: d.required("brokerName")}
	case CodeDeleteTopic:
		return &messages.DeleteTopic{Topic: d.required("topic"), Cluster: d.optional("clusterName")}
	case CodeRegisterTopic:
		return d.registerTopic()
	case CodeClusterTopics:
		return &messages.ListTopics{Filter: messages.ClusterTopics, Cluster: d.required("cluster")}
	case CodeGetSettings:
		return &messages.GetSettings{}
	case CodeUpdateSettings:
		changes, err := parseProperties(d.Body)
		d.failBody(err)
		return &messages.UpdateSettings{Changes: changes}
	}
	if filter := slices.Index(topicListCodes(), d.Code); filter >= 0 {
		return &messages.ListTopics{Filter: messages.TopicFilter(filter)}
	}
	d.fail(messages.ErrUnsupported.With(fmt.Sprintf("request type %d not supported", d.Code)))
	return nil
}

func (d *requestDecoder) registerTopic() *messages.RegisterTopic {
	r := &messages.RegisterTopic{Topic: d.required("topic")}
	if len(d.Body) > 0 {
		d.scanBody(func(s *scanner) {
			for range s.only("queueDatas") {
				r.Queues = s.queues()
			}
		})
	}
	return r
}

func (d *requestDecoder) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *requestDecoder) failBody(err error) {
	if err != nil {
		d.fail(fmt.Errorf("malformed body: %w", err))
	}
}

func (d *requestDecoder) scanBody(read func(*scanner)) {
	if d.err == nil {
		s := scanner{data: borrow(d.Body), maxDepth: d.limits.MaxDepth}
		read(&s)
		d.failBody(s.finish())
	}
}

func (d *requestDecoder) has(field string) bool {
	_, ok := d.Fields.Lookup(field)
	return ok
}

func (d *requestDecoder) optional(field string) string { return strings.Clone(d.Fields.Get(field)) }

func (d *requestDecoder) required(field string) string {
	if !d.has(field) {
		d.fail(missing(field))
	}
	return d.optional(field)
}

func (d *requestDecoder) integer(field string) int64 {
	text := d.required(field)
	n, ok := parseInt(text)
	if !ok {
		d.fail(fmt.Errorf("the field %s is %.40q, but must be a 64-bit integer", field, text))
	}
	return n
}

func parseProperties(body []byte) (map[string]string, error) {
	entries, err := properties.Parse(body)
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		values[entry.Key] = entry.Value
	}
	return values, err
}
