package gateway

import (
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// protoactor queues what is sent to another system without a limit. So the relay
// counts each reply until gRPC has taken it, and cuts off a system that takes none.

type (
	// dialled brings the relay the means to cut a link off.
	dialled struct {
		address string
		cancel  context.CancelFunc
	}
	// taken says that gRPC has taken the oldest reply of a link.
	taken struct{ address string }
)

// link is the way to one other system.
type link struct {
	queued    []int // The costs of the replies that gRPC has not taken, oldest first.
	inTransit int   // The cost of the last one taken, which the system must read before the next is.
	outlet    limits.Outlet
	ended     context.Context
	end       context.CancelFunc
}

// linkTo returns nil beyond maxGatewayConnections, since one caller can name any
// number of addresses.
func (r *relay) linkTo(ctx actor.Context, address string) *link {
	l, most := r.links[address], r.settings.MaxGatewayConnections
	if l != nil || most > 0 && len(r.links) >= most {
		return l
	}
	l = &link{outlet: limits.Outlet{Share: r.replies, StallTimeout: limits.StallTimeout(r.settings)}}
	l.ended, l.end = context.WithCancel(context.Background())
	root, self := ctx.ActorSystem().Root, ctx.Self()
	l.outlet.Drop = func(waited time.Duration) {
		r.log.Warn("the gateway dropped a system that did not read its replies", zap.String("address", address), zap.Duration("waited", waited))
		root.Send(self, &remote.EndpointTerminatedEvent{Address: address})
	}
	r.links[address] = l
	return l
}

// send takes a reply whose cost has been counted.
func (r *relay) send(ctx actor.Context, back wayBack, value *wrapperspb.BytesValue) {
	var l *link
	if back.to != nil && r.links != nil {
		l = r.linkTo(ctx, back.to.GetAddress())
	}
	if l == nil {
		r.replies.Add(-back.costOf(value))
	} else if l.queued = append(l.queued, back.costOf(value)); len(l.queued) == 1 {
		l.outlet.Begin(l.inTransit, l.queued[0])
	}
	if l != nil || back.to != nil && r.links == nil {
		back.send(ctx, value)
	}
}

// noteDialled has the stream end with its link, even if that has ended already.
func (r *relay) noteDialled(ctx actor.Context, d *dialled) {
	if l := r.linkTo(ctx, d.address); l != nil {
		context.AfterFunc(l.ended, d.cancel)
	} else {
		d.cancel()
	}
}

func (l *link) noteTaken() {
	if l == nil || len(l.queued) == 0 {
		return
	}
	l.outlet.End()
	l.inTransit, l.queued = l.queued[0], l.queued[1:]
	if l.outlet.Share.Add(-l.inTransit); len(l.queued) > 0 {
		l.outlet.Begin(l.inTransit, l.queued[0])
	}
}

// close ends the link's stream, upon which protoactor drops what it has queued.
func (l *link) close() {
	for len(l.queued) > 0 {
		l.noteTaken()
	}
	l.end()
}

// followLinks returns the interceptor that tells the relay how its links fare.
func followLinks(system *actor.ActorSystem) grpc.StreamClientInterceptor {
	tell := func(message any) { system.Root.Send(system.NewLocalPID(actorName), message) }
	return func(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
		ctx, cancel := context.WithCancel(ctx)
		tell(&dialled{conn.Target(), cancel})
		stream, err := open(ctx, desc, conn, method, options...)
		if err != nil {
			cancel()
			return nil, err
		}
		return &followedStream{stream, func() { tell(&taken{conn.Target()}) }}, nil
	}
}

type followedStream struct {
	grpc.ClientStream
	taken func()
}

func (s *followedStream) SendMsg(message any) error {
	err := s.ClientStream.SendMsg(message)
	if sent, ok := message.(*remote.RemoteMessage); ok && slices.Contains(sent.GetMessageBatch().GetTypeNames(), valueTypeName) {
		s.taken() // A batch is one message.
	}
	return err
}
