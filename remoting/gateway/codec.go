package gateway

import (
	"fmt"
	"reflect"

	"github.com/vmihailenco/msgpack/v5"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
)

type envelope struct {
	Type string             `msgpack:"type"`
	Body msgpack.RawMessage `msgpack:"body"`
}

// messageTypes has each message's struct under its name on the wire.
var messageTypes = func() map[string]reflect.Type {
	all := []reflect.Type{reflect.TypeFor[messages.Error](), reflect.TypeFor[messages.LowestIDChanged]()}
	for _, declaration := range messages.Declarations() {
		all = append(all, declaration.Request, declaration.Reply)
	}
	byName := map[string]reflect.Type{}
	for _, t := range all {
		byName[nameOf(t)] = t
	}
	return byName
}()

func nameOf(t reflect.Type) string { return "namesrv.v1." + t.Name() }

// Encode returns message in the form that travels between actor systems: the
// msgpack map {"type": "namesrv.v1.GetRoute", "body": {"Topic": …}}. It is
// wrapped in a BytesValue, because protoactor sends only protobuf.
func Encode(message messages.Message) (*wrapperspb.BytesValue, error) {
	fields := reflect.Indirect(reflect.ValueOf(message))
	if !fields.CanAddr() || messageTypes[nameOf(fields.Type())] != fields.Type() {
		return nil, messages.ErrUnsupported.With(
			fmt.Sprintf("%T is nil, or is not a message of package messages", message))
	}
	body, err := codec.Encode(message)
	if err != nil {
		return nil, err
	}
	data, err := codec.Encode(envelope{nameOf(fields.Type()), body})
	return wrapperspb.Bytes(data), err
}

// Decode is the reverse of [Encode]. Its error is a [*messages.Error].
func Decode(value *wrapperspb.BytesValue) (messages.Message, error) {
	e, err := codec.Decode[envelope](value.GetValue())
	if err != nil {
		return nil, messages.ErrFailed.With("the message is not a msgpack map of type and body: " + err.Error())
	}
	t, known := messageTypes[e.Type]
	if !known {
		return nil, messages.ErrUnsupported.With(fmt.Sprintf("unknown message type %.80q", e.Type))
	}
	message, _ := reflect.TypeAssert[messages.Message](reflect.New(t)) // Every declared type is one.
	if len(e.Body) > 0 {
		if err := codec.DecodeInto(e.Body, message); err != nil {
			return nil, messages.ErrFailed.With(fmt.Sprintf("malformed %s: %v", e.Type, err))
		}
	}
	return message, nil
}
