package gateway

import (
	"context"
	"errors"
	"maps"
	"strconv"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/protobuf/proto"
)

// protoactor sends all that is queued for a system as one gRPC message. So we let it queue only this
// much, or one longer message, and leave the rest of gRPC's limit to the host's own messages.
const maxQueuedBytes = defaultMaxBytes / 2

// hostLink is the link of a gateway on a host's remote.
type hostLink struct {
	system      *actor.ActorSystem
	isLocal     bool
	unsubscribe func()

	queuedBytes int           // The remote may still have so much in its queue.
	lastTaken   chan struct{} // It is closed once the last message has left that queue.
}

func newHostLink(system *actor.ActorSystem, address string, lose func(error)) *hostLink {
	return &hostLink{
		system: system, isLocal: isLocal(system, address),
		unsubscribe: onLoss(system, address, func() { lose(errGone) }),
	}
}

func (l *hostLink) send(ctx context.Context, m outbound) error {
	to := m.call.sender
	if watch, ok := m.content.(*actor.Watch); ok {
		process, _ := l.system.ProcessRegistry.Get(to)
		process.SendSystemMessage(to, watch)
		return nil
	}
	envelope := &actor.MessageEnvelope{Header: maps.Clone(m.header), Message: m.content, Sender: m.call.self}
	if !l.isLocal {
		declared, _ := strconv.Atoi(m.call.header[MaxBytesHeader]) // Anything but a number counts as none.
		if m.size > max(declared, defaultMaxBytes) {
			return errTooLong
		}
		if err := l.awaitRoom(ctx, m.size); err != nil {
			return err
		}
		l.queuedBytes += m.size
		l.lastTaken = make(chan struct{})
		envelope.Message = &queuedMessage{m.content, l.lastTaken}
	}
	l.system.Root.Send(to, envelope)
	return nil
}

func (l *hostLink) awaitRoom(ctx context.Context, size int) error {
	if l.queuedBytes == 0 || l.queuedBytes+size <= maxQueuedBytes {
		return nil
	}
	select {
	case <-l.lastTaken:
		l.queuedBytes = 0
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *hostLink) close() { l.unsubscribe() }

// queuedMessage shows when the host's remote takes a message from its queue, which is when that
// calls Serialize. On the wire, it is the message itself.
type queuedMessage struct {
	proto.Message
	taken chan struct{}
}

func (m *queuedMessage) Serialize() (remote.RootSerialized, error) {
	select {
	case <-m.taken: // The remote is trying again.
	default:
		close(m.taken)
	}
	return m, nil
}

func (*queuedMessage) Deserialize() (remote.RootSerializable, error) {
	return nil, errors.ErrUnsupported // The receiver has only the message itself.
}

func isLocal(system *actor.ActorSystem, address string) bool {
	return address == system.Address() || address == withoutRemote
}

// onLoss calls lost whenever a system's remote loses its connection to an address, or fails to make one.
func onLoss(system *actor.ActorSystem, address string, lost func()) (unsubscribe func()) {
	subscription := system.EventStream.Subscribe(func(event any) {
		if terminated, ok := event.(*remote.EndpointTerminatedEvent); ok && terminated.Address == address {
			lost()
		}
	})
	return func() { system.EventStream.Unsubscribe(subscription) }
}
