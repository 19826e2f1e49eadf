package gateway

import (
	"context"
	"fmt"
	"slices"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const (
	valueTypeName = "google.protobuf.BytesValue"
	// A stream that brings more than this at once waits for room before it is read again.
	smallBatch = 4 << 10
)

func refuseUnary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "the gateway takes only messages")
}

// intercept gives protoactor a filteredStream in place of each stream.
func (p *port) intercept(
	server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler,
) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			p.logPanic(cause)
			err = status.Error(codes.Internal, "internal error")
		}
	}()
	<-p.open
	from, _ := peer.FromContext(stream.Context()) // A server's stream always has one.
	c, _ := from.AuthInfo.(*connection)           // ServerHandshake has put it there.
	return handle(server, &filteredStream{ServerStream: stream, connection: c})
}

// filteredStream hides from protoactor's remote nearly all that arrives. Left alone, that would
// stop any actor by name, forward to any address, and crash on an unknown type or a bad index.
type filteredStream struct {
	grpc.ServerStream
	*connection
	lastSize int
}

// RecvMsg first waits until the connection is within the limits, because the mailbox of the
// gateway's actor has none of its own.
func (s *filteredStream) RecvMsg(into any) error {
	err := s.inFlight.AwaitRoom(s.Context())
	if err == nil && s.lastSize > smallBatch {
		err = s.requests.AwaitRoom(s.Context())
	}
	if err == nil {
		err = s.ServerStream.RecvMsg(into)
	}
	if message, ok := into.(*remote.RemoteMessage); ok && err == nil {
		s.lastSize = proto.Size(message)
		s.filter(message.GetMessageBatch())
		s.endTurn()
	}
	return err
}

// filter takes a batch's requests to the gateway's actor. It leaves in the batch only the news
// of actors that have stopped, which protoactor needs for its own lists.
func (c *connection) filter(batch *remote.MessageBatch) {
	if batch == nil {
		return
	}
	batch.Envelopes = slices.DeleteFunc(batch.Envelopes, func(e *remote.MessageEnvelope) bool {
		return !c.receive(batch, e)
	})
	// A caller may know us by another name or address, which protoactor would dial.
	for i := range batch.Targets {
		batch.Targets[i] = c.system.NewLocalPID(actorName)
	}
}

// receive reports whether protoactor may have the message.
func (c *connection) receive(batch *remote.MessageBatch, e *remote.MessageEnvelope) bool {
	const protobuf = 0
	typeName, target := at(batch.GetTypeNames(), e.GetTypeId()), at(batch.GetTargets(), e.GetTarget())
	sender := at(batch.GetSenders(), e.GetSender()-1) // Zero stands for none.
	senderIsValid := e.GetSender() == 0 || c.isRemote(sender)
	if target.GetId() == actorName && senderIsValid && e.GetSerializerId() == protobuf {
		switch typeName {
		case valueTypeName:
			c.receiveRequest(e, sender, target)
			return false
		case "actor.Terminated":
			var terminated actor.Terminated
			err := proto.Unmarshal(e.GetMessageData(), &terminated)
			return err == nil && c.isRemote(terminated.GetWho()) && c.mayName(terminated.GetWho())
		case "actor.DeadLetterResponse", "actor.Watch", "actor.Unwatch":
			// The first says that a reply came too late. A watcher learns of our end anyway,
			// when its connection breaks.
			return false
		}
	}
	c.log.Warn("the gateway dropped a message; it takes what gateway.Encode returns, sent to gateway.PID",
		zap.String("type", fmt.Sprintf("%.80s", typeName)), zap.String("target", fmt.Sprintf("%.80s", target.GetId())))
	return false
}

func (c *connection) receiveRequest(e *remote.MessageEnvelope, sender, target *actor.PID) {
	value := &wrapperspb.BytesValue{}
	if proto.Unmarshal(e.GetMessageData(), value) != nil || sender != nil && !c.mayName(sender) {
		return
	}
	if sender != nil { // The messages of a batch share its PIDs.
		sender = &actor.PID{Address: sender.GetAddress(), Id: sender.GetId(), RequestId: e.GetSenderRequestId()}
	}
	tell(c.system, c.hold(&call{
		sender: sender, self: PID(target.GetAddress()), header: e.GetMessageHeader().GetHeaderData(), value: value,
		peer: c.peer, inFlight: c.inFlight,
	}))
}

func (p *port) isRemote(pid *actor.PID) bool {
	const withoutRemote = "nonhost" // It is the address of a system that has not started protoactor's remote.
	return !slices.Contains([]string{"", withoutRemote, p.system.Address()}, pid.GetAddress())
}

// at returns the zero value for an index that is out of range.
func at[E any](list []E, index int32) (element E) {
	if index >= 0 && int(index) < len(list) {
		return list[index]
	}
	return element
}
