package gateway

import (
	"fmt"

	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

const namePrefix = "namesrv.v1."

type envelope struct {
	Type string             `msgpack:"type"`
	Body msgpack.RawMessage `msgpack:"body"`
}

// messageType is one type of message and its name on the wire.
type messageType struct {
	name    string
	matches func(messages.Message) bool
	decode  func(body []byte) (messages.Message, error)
}

func named[T any, P interface {
	*T
	messages.Message
}](name string) messageType {
	return messageType{
		name: namePrefix + name,
		matches: func(m messages.Message) bool {
			_, ok := m.(P)
			return ok
		},
		decode: func(body []byte) (messages.Message, error) {
			if len(body) == 0 {
				return P(new(T)), nil
			}
			value, err := codec.Decode[T](body)
			return P(&value), err
		},
	}
}

// Peers depend on these names: add to them, and never change one.
var messageTypes = []messageType{
	named[messages.GetRoute]("GetRoute"), named[messages.Route]("Route"),
	named[messages.Event]("Event"), named[messages.Ack]("Ack"),
	named[messages.Watch]("Watch"), named[messages.Unwatch]("Unwatch"),
	named[messages.Done]("Done"), named[messages.Error]("Error"),
	named[messages.RegisterBroker]("RegisterBroker"), named[messages.Registered]("Registered"),
	named[messages.UnregisterBroker]("UnregisterBroker"), named[messages.Heartbeat]("Heartbeat"),
	named[messages.QueryDataVersion]("QueryDataVersion"), named[messages.VersionStatus]("VersionStatus"),
	named[messages.LowestIDChanged]("LowestIDChanged"),
	named[messages.GetClusters]("GetClusters"), named[messages.Clusters]("Clusters"),
	named[messages.GetMembers]("GetMembers"), named[messages.Members]("Members"),
	named[messages.ListTopics]("ListTopics"), named[messages.TopicList]("TopicList"),
	named[messages.RegisterTopic]("RegisterTopic"), named[messages.DeleteTopic]("DeleteTopic"),
	named[messages.WipeWritePerm]("WipeWritePerm"), named[messages.AddWritePerm]("AddWritePerm"),
	named[messages.TopicCount]("TopicCount"),
	named[messages.PutKV]("PutKV"), named[messages.DeleteKV]("DeleteKV"),
	named[messages.GetKV]("GetKV"), named[messages.Value]("Value"),
	named[messages.ListKV]("ListKV"), named[messages.Table]("Table"),
	named[messages.ListNamespaces]("ListNamespaces"), named[messages.Namespaces]("Namespaces"),
	named[messages.GetSettings]("GetSettings"),
	named[messages.UpdateSettings]("UpdateSettings"), named[messages.SettingsUpdated]("SettingsUpdated"),
}

// Encode returns message in the form that travels between actor systems: the
// msgpack map {"type": "namesrv.v1.GetRoute", "body": {"Topic": …}}. It is
// wrapped in a BytesValue, because protoactor sends only protobuf.
func Encode(message messages.Message) (*wrapperspb.BytesValue, error) {
	for _, t := range messageTypes {
		if !t.matches(message) {
			continue
		}
		body, err := codec.Encode(message)
		if err != nil {
			return nil, err
		}
		data, err := codec.Encode(envelope{t.name, body})
		return wrapperspb.Bytes(data), err
	}
	return nil, messages.ErrUnsupported.With(fmt.Sprintf("%T is not a message of package messages", message))
}

// Decode is the reverse of [Encode]. Its error is a [*messages.Error].
func Decode(value *wrapperspb.BytesValue) (messages.Message, error) {
	message, refusal := decode(value)
	if refusal != nil {
		return nil, refusal
	}
	return message, nil
}

func decode(value *wrapperspb.BytesValue) (messages.Message, *messages.Error) {
	e, err := codec.Decode[envelope](value.GetValue())
	if err != nil {
		return nil, messages.ErrFailed.With("the message is not a msgpack map of type and body: " + err.Error())
	}
	for _, t := range messageTypes {
		if t.name != e.Type {
			continue
		}
		message, err := t.decode(e.Body)
		if err != nil {
			return nil, messages.ErrFailed.With(fmt.Sprintf("malformed %s: %v", t.name, err))
		}
		return message, nil
	}
	return nil, messages.ErrUnsupported.With(fmt.Sprintf("unknown message type %.80q", e.Type))
}
