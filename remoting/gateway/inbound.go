package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	valueTypeName = "google.protobuf.BytesValue"
	// A stream that brings more than this at once waits for room before it is read again.
	smallBatch = 4 << 10
	// withoutRemote is the address of a system that has not started protoactor's remote.
	withoutRemote = "nonhost"
)

// inbound reads one stream from another system, in place of protoactor's remote. That would stop
// any actor by name, forward to any address, and crash on an unknown type or a bad index.
type inbound struct {
	*connection
	dialled   string // The system knows the gateway by this address.
	announced string // The system has given this address as its own.
	hangUp    context.CancelCauseFunc
}

// serveStream ends a stream with the cause that hangUp is given, which the caller's remote logs.
func (p *port) serveStream(_ any, stream grpc.ServerStream) error {
	ctx, hangUp := context.WithCancelCause(stream.Context())
	defer hangUp(nil)
	from, _ := peer.FromContext(ctx)    // A server's stream always has one.
	c, _ := from.AuthInfo.(*connection) // ServerHandshake has put it there.
	authority := metadata.ValueFromIncomingContext(ctx, ":authority")
	in := &inbound{connection: c, dialled: strings.Join(authority, ""), hangUp: hangUp}
	p.readers.Go(func() { hangUp(in.read(stream)) })
	<-ctx.Done()
	if cause := context.Cause(ctx); !errors.Is(cause, io.EOF) {
		return status.Error(codes.Unavailable, cause.Error())
	}
	return nil
}

// read takes the next frame only while the connection is within the limits, because the
// mailbox of the gateway's actor has none of its own. It always returns an error.
func (in *inbound) read(stream grpc.ServerStream) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			in.logPanic(cause)
			err = errors.New("internal error")
		}
	}()
	for {
		f := &frame{}
		if err := stream.RecvMsg(f); err != nil {
			return err
		}
		if request := f.control.GetConnectRequest(); request != nil {
			in.announced = request.GetServerConnection().GetAddress()
			if err := stream.SendMsg(in.connectResponse()); err != nil {
				return err
			}
		}
		isLarge := proto.Size(f.batch) > smallBatch
		in.receiveBatch(f)
		in.endTurn()
		if err := in.inFlight.AwaitRoom(stream.Context()); err != nil {
			return err
		}
		if isLarge {
			if err := in.requests.AwaitRoom(stream.Context()); err != nil {
				return err
			}
		}
	}
}

func (p *port) connectResponse() *frame {
	response := &remote.RemoteMessage_ConnectResponse{ConnectResponse: &remote.ConnectResponse{MemberId: p.systemID}}
	return &frame{control: remote.RemoteMessage{MessageType: response}}
}

// receiveBatch takes requests, and the news of actors that have stopped, to the gateway's actor.
func (in *inbound) receiveBatch(f *frame) {
	const protobuf = 0
	var targets []target
	for _, data := range f.targets {
		targets = append(targets, decodeTarget(data, in.dialled))
	}
	for _, e := range f.batch.GetEnvelopes() {
		typeName, to := at(f.batch.GetTypeNames(), e.GetTypeId()), at(targets, e.GetTarget())
		sender := at(f.batch.GetSenders(), e.GetSender()-1) // Zero stands for none.
		hasValidSender := e.GetSender() == 0 || in.isRemote(sender)
		isValid := to.pid != nil && hasValidSender && e.GetSerializerId() == protobuf
		if !isValid || !in.receive(typeName, e, sender, to) {
			in.log.Warn("the gateway dropped a message; it takes what gateway.Encode returns, sent to gateway.PID",
				zap.String("type", fmt.Sprintf("%.80s", typeName)),
				zap.String("target", fmt.Sprintf("%.80s", to.pid.GetId())))
		}
	}
}

// receive reports whether the gateway takes messages of that type.
func (in *inbound) receive(typeName string, e *remote.MessageEnvelope, sender *actor.PID, to target) bool {
	switch typeName {
	case valueTypeName:
		value := &wrapperspb.BytesValue{}
		if proto.Unmarshal(e.GetMessageData(), value) == nil && (sender == nil || in.mayName(sender)) {
			c := in.newCall(e, sender, to)
			c.value = value
			in.tell(in.hold(c))
		}
	case "actor.Terminated":
		stopped := &actor.Terminated{}
		if proto.Unmarshal(e.GetMessageData(), stopped) == nil && in.maySpeakFor(stopped.GetWho()) {
			in.tell(stopped)
		}
	case "actor.DeadLetterResponse":
		undelivered := &actor.DeadLetterResponse{}
		if proto.Unmarshal(e.GetMessageData(), undelivered) == nil && in.maySpeakFor(undelivered.GetTarget()) {
			in.tell(undelivered)
		}
	case "actor.Watch", "actor.Unwatch": // A watcher learns of our end anyway, when its stream breaks.
	default:
		return false
	}
	return true
}

func (in *inbound) newCall(e *remote.MessageEnvelope, sender *actor.PID, to target) *call {
	c := &call{
		self: to.pid, wire: to.wire, header: e.GetMessageHeader().GetHeaderData(), peer: in.peer, inFlight: in.inFlight,
	}
	if sender != nil { // The messages of a batch share its PIDs.
		c.sender = &actor.PID{Address: sender.GetAddress(), Id: sender.GetId(), RequestId: e.GetSenderRequestId()}
	}
	if sender.GetAddress() == in.announced { // Otherwise the system has only forwarded the request.
		c.hangUp = in.hangUp
	}
	return c
}

func (in *inbound) maySpeakFor(pid *actor.PID) bool { return in.isRemote(pid) && in.mayName(pid) }

func (p *port) isRemote(pid *actor.PID) bool {
	return !slices.Contains([]string{"", withoutRemote, p.address}, pid.GetAddress())
}

// at returns the zero value for an index that is out of range.
func at[E any](list []E, index int32) (element E) {
	if index >= 0 && int(index) < len(list) {
		return list[index]
	}
	return element
}
