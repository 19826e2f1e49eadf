package gateway

import (
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// protoactor's remote has had two wires. They differ in one field, the targets of a batch, and the
// generated code of either cannot read the other. This file reads and writes that field itself,
// and leaves all the rest to whichever generated code the program is built with.

// wire says how a system names the target of a message.
type wire int

const (
	wireOfPIDs wire = iota // A target is a whole PID, as in the protoactor of 2024.
	wireOfIDs              // A target is an actor's id, as in the protoactor of 2026.
)

const (
	serviceName, methodName = "remote.Remoting", "Receive"

	batchField   = 1 // It is a field of remote.RemoteMessage.
	targetsField = 2 // It is a field of remote.MessageBatch.

	// defaultMaxBytes is how much a gRPC server takes at once, unless it has been told otherwise.
	defaultMaxBytes = 4 << 20
)

// ownWire returns the wire of the protoactor that this program is built with.
func ownWire() wire {
	targets := new(remote.MessageBatch).ProtoReflect().Descriptor().Fields().ByNumber(targetsField)
	if targets.Kind() == protoreflect.StringKind {
		return wireOfIDs
	}
	return wireOfPIDs
}

func (w wire) encodeTarget(pid *actor.PID) []byte {
	if w == wireOfIDs {
		return []byte(pid.GetId())
	}
	data, _ := proto.Marshal(actor.NewPID(pid.GetAddress(), pid.GetId())) // It has been decoded from protobuf.
	return data
}

// target is an actor as a caller has named it.
type target struct {
	pid  *actor.PID
	wire wire
}

// decodeTarget gives an id the address that the caller has dialled.
func decodeTarget(data []byte, dialled string) target {
	pid := &actor.PID{}
	if proto.Unmarshal(data, pid) == nil && pid.GetAddress() != "" {
		return target{pid, wireOfPIDs}
	}
	return target{actor.NewPID(dialled, string(data)), wireOfIDs}
}

// frame is one message of a stream between two systems. It is a batch, or else a step of connecting or leaving.
type frame struct {
	control remote.RemoteMessage
	batch   *remote.MessageBatch // Its Targets are always empty.
	targets [][]byte
}

// frameCodec is gRPC's codec for a *frame.
type frameCodec struct{}

func (frameCodec) Name() string { return "proto" }

func (frameCodec) Marshal(message any) ([]byte, error) {
	f, _ := message.(*frame) // Our streams carry nothing else.
	if f.batch == nil {
		return proto.Marshal(&f.control)
	}
	var targets []byte
	for _, target := range f.targets {
		targets = protowire.AppendTag(targets, targetsField, protowire.BytesType)
		targets = protowire.AppendBytes(targets, target)
	}
	f.batch.ProtoReflect().SetUnknown(targets)
	return proto.Marshal(&remote.RemoteMessage{MessageType: &remote.RemoteMessage_MessageBatch{MessageBatch: f.batch}})
}

func (frameCodec) Unmarshal(data []byte, message any) error {
	f, _ := message.(*frame)
	return unmarshalExcept(data, &f.control, batchField, func(batch []byte) error {
		f.batch, f.targets = &remote.MessageBatch{}, nil
		return unmarshalExcept(batch, f.batch, targetsField, func(target []byte) error {
			f.targets = append(f.targets, slices.Clone(target))
			return nil
		})
	})
}

// unmarshalExcept is proto.Unmarshal, but gives each value of one field to take.
func unmarshalExcept(data []byte, into proto.Message, field protowire.Number, take func([]byte) error) (err error) {
	for len(data) > 0 && err == nil {
		number, kind, length := protowire.ConsumeField(data)
		switch {
		case length < 0:
			return protowire.ParseError(length)
		case number == field && kind == protowire.BytesType:
			_, _, tagLength := protowire.ConsumeTag(data)
			value, _ := protowire.ConsumeBytes(data[tagLength:])
			err = take(value)
		default:
			err = proto.UnmarshalOptions{Merge: true, DiscardUnknown: true}.Unmarshal(data[:length], into)
		}
		data = data[length:]
	}
	return err
}

// describeStream describes the one method of protoactor's remote that carries messages.
func describeStream(handler grpc.StreamHandler) grpc.StreamDesc {
	return grpc.StreamDesc{StreamName: methodName, Handler: handler, ClientStreams: true, ServerStreams: true}
}
