package gateway

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

// outbox follows the replies to one other system, which protoactor would queue without a limit.
// Each counts against the memory until gRPC has taken it, and a system that takes none is dropped.
type outbox struct {
	limits.Outlet
	queued    []int // These are the sizes of the replies that gRPC has not taken, the oldest first.
	inTransit int   // It is the size of the last one taken, which the system must read before the next.
	closed    context.Context
	cancel    context.CancelFunc
}

type (
	// dialled says that protoactor is connecting to a system, and brings the means to disconnect.
	dialled struct {
		address    string
		disconnect context.CancelFunc
	}
	// taken says that gRPC has taken the oldest reply to a system.
	taken struct{ address string }
)

// outboxFor returns nil beyond maxGatewayConnections, since one caller can name any number
// of addresses.
func (a *gatewayActor) outboxFor(address string) *outbox {
	o, most := a.outboxes[address], a.settings.MaxGatewayConnections
	if o != nil || most > 0 && len(a.outboxes) >= most {
		return o
	}
	o = &outbox{}
	o.Share, o.StallTimeout = a.replies, limits.StallTimeout(a.settings)
	o.closed, o.cancel = context.WithCancel(context.Background())
	root, self := a.ctx.ActorSystem().Root, a.ctx.Self()
	o.Drop = func(waited time.Duration) {
		a.log.Warn("the gateway dropped a system that did not read its replies",
			zap.String("address", address), zap.Duration("waited", waited))
		root.Send(self, &remote.EndpointTerminatedEvent{Address: address})
	}
	a.outboxes[address] = o
	return o
}

// send takes what encode has returned. It drops a reply that can have no outbox.
func (a *gatewayActor) send(c *call, value *wrapperspb.BytesValue) {
	size := c.sizeOf(value)
	defer a.replies.Add(-size) // From here on, only an outbox counts it.
	if c.sender == nil {
		return
	}
	if a.isHosted || a.outboxFor(c.sender.GetAddress()).add(size) {
		a.ctx.Send(c.sender, &actor.MessageEnvelope{Header: maps.Clone(c.header), Message: value, Sender: c.self})
	}
}

// noteDialled has the connection end with its outbox.
func (a *gatewayActor) noteDialled(d *dialled) {
	if o := a.outboxFor(d.address); o != nil {
		context.AfterFunc(o.closed, d.disconnect)
	} else {
		d.disconnect()
	}
}

// add reports false if the outbox is nil.
func (o *outbox) add(size int) bool {
	if o == nil {
		return false
	}
	o.Share.Add(size)
	o.queued = append(o.queued, size)
	if len(o.queued) == 1 {
		o.Begin(o.inTransit, size)
	}
	return true
}

// noteTaken and close do nothing if the outbox is nil, as it is once its system has been dropped.
func (o *outbox) noteTaken() {
	if o == nil || len(o.queued) == 0 {
		return
	}
	o.End()
	o.inTransit = takeFirst(&o.queued)
	o.Share.Add(-o.inTransit)
	if len(o.queued) > 0 {
		o.Begin(o.inTransit, o.queued[0])
	}
}

// close ends the connection, upon which protoactor drops what it has queued.
func (o *outbox) close() {
	if o == nil {
		return
	}
	for len(o.queued) > 0 {
		o.noteTaken()
	}
	o.cancel()
}

// reportingInterceptor has each outgoing stream send dialled and taken to the gateway's actor.
func reportingInterceptor(system *actor.ActorSystem) grpc.StreamClientInterceptor {
	return func(
		ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string,
		open grpc.Streamer, options ...grpc.CallOption,
	) (grpc.ClientStream, error) {
		ctx, cancel := context.WithCancel(ctx)
		tell(system, &dialled{conn.Target(), cancel})
		stream, err := open(ctx, desc, conn, method, options...)
		return &reportingStream{stream, system, conn.Target()}, err
	}
}

type reportingStream struct {
	grpc.ClientStream
	system  *actor.ActorSystem
	address string
}

func (s *reportingStream) SendMsg(message any) error {
	err := s.ClientStream.SendMsg(message)
	sent, _ := message.(*remote.RemoteMessage)
	if slices.Contains(sent.GetMessageBatch().GetTypeNames(), valueTypeName) { // A batch has only one message.
		tell(s.system, &taken{s.address})
	}
	return err
}

// tell sends a message to the actor of a gateway that has its own system.
func tell(system *actor.ActorSystem, message any) {
	system.Root.Send(system.NewLocalPID(actorName), message)
}
