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

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

const valueTypeName = "google.protobuf.BytesValue"

// A stream that brings more than this at once waits for room before it is read again.
const smallBatch = 4 << 10

// inboundFilter checks what protoactor's remote receives. Left alone, that would
// stop any actor by name, relay to any address, and crash on an unknown type or
// a bad index.
type inboundFilter struct {
	system   *actor.ActorSystem
	requests *limits.Share
	policy   *policy.Policy
	log      *zap.Logger
	open     chan struct{} // A message to a name that is being spawned crashes the process.
}

func refuseUnary(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
	return nil, status.Error(codes.Unimplemented, "the gateway takes only messages")
}

func (f *inboundFilter) intercept(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			f.log.Error("gateway stream panicked", zap.String("panic", fmt.Sprint(cause)), zap.Stack("stack"))
			err = status.Error(codes.Internal, "internal error")
		}
	}()
	<-f.open
	from, _ := peer.FromContext(stream.Context()) // A server's stream always has one.
	return handle(server, &filteredStream{ServerStream: stream, filter: f, peer: from.Addr.String()})
}

type filteredStream struct {
	grpc.ServerStream
	filter *inboundFilter
	peer   string // The address of its connection.
	// Of the last batch.
	size int
	from string
}

func (s *filteredStream) RecvMsg(into any) error {
	if err := s.holdBack(s.Context()); err != nil {
		return err
	}
	err := s.ServerStream.RecvMsg(into)
	if message, ok := into.(*remote.RemoteMessage); ok && err == nil && message.GetMessageBatch() != nil {
		s.filter.apply(message.GetMessageBatch(), s.peer)
		s.size, s.from = proto.Size(message), at(message.GetMessageBatch().GetSenders(), 0).GetAddress()
	}
	return err
}

// holdBack keeps a stream to one batch in the relay's mailbox, which has no limit
// of its own.
func (s *filteredStream) holdBack(ctx context.Context) error {
	system, caughtUp := s.filter.system, &catchUp{s.from, make(chan struct{})}
	system.Root.Send(system.NewLocalPID(actorName), caughtUp)
	select {
	case <-caughtUp.done:
	case <-ctx.Done():
		return ctx.Err()
	}
	if from, ok := peer.FromContext(ctx); ok {
		if c, ok := from.AuthInfo.(*connection); ok {
			c.endTurn()
		}
	}
	if s.size <= smallBatch {
		return nil
	}
	return s.filter.requests.AwaitRoom(ctx)
}

func (f *inboundFilter) apply(batch *remote.MessageBatch, from string) {
	batch.Envelopes = slices.DeleteFunc(batch.Envelopes, func(e *remote.MessageEnvelope) bool { return !f.admit(batch, e, from) })
	// A caller may know us by another name or address, which would be dialled.
	for i := range batch.Targets {
		batch.Targets[i] = f.system.NewLocalPID(actorName)
	}
}

func (f *inboundFilter) admit(batch *remote.MessageBatch, e *remote.MessageEnvelope, from string) bool {
	const protobuf = 0
	typeName, target := at(batch.GetTypeNames(), e.GetTypeId()), at(batch.GetTargets(), e.GetTarget())
	senderIsValid := e.GetSender() == 0 || f.isRemote(at(batch.GetSenders(), e.GetSender()-1))
	if target.GetId() == actorName && senderIsValid && e.GetSerializerId() == protobuf {
		switch typeName {
		case valueTypeName:
			f.noteAddresses(e, from, target.GetAddress())
			return e.GetSender() == 0 || f.mayName(from, at(batch.GetSenders(), e.GetSender()-1))
		case "actor.Terminated":
			var terminated actor.Terminated
			err := proto.Unmarshal(e.GetMessageData(), &terminated)
			return err == nil && f.isRemote(terminated.GetWho()) && f.mayName(from, terminated.GetWho())
		case "actor.DeadLetterResponse": // A reply came too late for its caller.
			return false
		case "actor.Watch", "actor.Unwatch":
			return false // The caller learns of our end when its connection breaks.
		}
	}
	f.log.Warn("the gateway dropped a message; it takes what gateway.Encode returns, sent to gateway.PID",
		zap.String("type", fmt.Sprintf("%.80s", typeName)), zap.String("target", fmt.Sprintf("%.80s", target.GetId())))
	return false
}

func (f *inboundFilter) noteAddresses(e *remote.MessageEnvelope, from, dialled string) {
	if e.GetMessageHeader().GetHeaderData() == nil {
		e.MessageHeader = &remote.MessageHeader{HeaderData: map[string]string{}}
	}
	e.MessageHeader.HeaderData[peerHeader] = from // This replaces any that the caller has sent.
	if dialled != f.system.Address() {
		e.MessageHeader.HeaderData[dialledHeader] = dialled
	}
}

func (f *inboundFilter) isRemote(pid *actor.PID) bool {
	const withoutRemote = "nonhost"
	return !slices.Contains([]string{"", withoutRemote, f.system.Address()}, pid.GetAddress())
}

// at returns the zero value for an index that is out of range.
func at[E any](list []E, index int32) (element E) {
	if index >= 0 && int(index) < len(list) {
		return list[index]
	}
	return element
}
