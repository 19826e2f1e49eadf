package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// ownLink is the link of a gateway that has its own port. It dials the system at the first message.
type ownLink struct {
	address, ownAddress string
	lose                func(error) // It ends the writer.

	client *grpc.ClientConn
	stream grpc.ClientStream
	// streamEnded gets the stream's status. That loses the system, unless we are ending the stream ourselves.
	streamEnded chan error
	isEnding    atomic.Bool
}

func (l *ownLink) send(ctx context.Context, m outbound) error {
	f, err := frameFor(m)
	if err != nil {
		return err
	}
	if l.stream == nil {
		if err := l.open(ctx); err != nil {
			return err
		}
	}
	if m.size > defaultMaxBytes {
		return l.sendLong(ctx, f)
	}
	if l.stream.SendMsg(f) != nil {
		return errGone
	}
	return nil
}

// sendLong finds out whether the system has raised gRPC's limit, which it does not announce. A
// message beyond the limit costs only its stream, so the stream ends here, and its status is the answer.
func (l *ownLink) sendLong(ctx context.Context, f *frame) error {
	l.isEnding.Store(true)
	_ = l.stream.SendMsg(f) // The status says why either fails.
	_ = l.stream.CloseSend()
	result := <-l.streamEnded
	l.isEnding.Store(false)
	isTooLong := status.Code(result) == codes.ResourceExhausted
	if !isTooLong && !errors.Is(result, io.EOF) {
		return errGone
	}
	if err := l.open(ctx); err != nil { // Only an open stream shows when the system is lost.
		return err
	}
	if isTooLong {
		return errTooLong
	}
	return nil
}

func (l *ownLink) open(ctx context.Context) (err error) {
	if l.client == nil {
		if l.client, err = newClient(l.address, l.dial); err != nil {
			return err
		}
	}
	stream, err := openStream(ctx, l.client)
	if err != nil {
		return fmt.Errorf("it cannot be reached at the address that it gives as its own: %w", err)
	}
	ended := make(chan error, 1)
	l.stream, l.streamEnded = stream, ended
	go func() {
		result := awaitEnd(stream)
		if !l.isEnding.Load() {
			l.lose(errGone)
		}
		ended <- result
	}()
	request := &remote.ConnectRequest{ConnectionType: &remote.ConnectRequest_ServerConnection{
		ServerConnection: &remote.ServerConnection{Address: l.ownAddress},
	}}
	greeting := &frame{}
	greeting.control.MessageType = &remote.RemoteMessage_ConnectRequest{ConnectRequest: request}
	_ = stream.SendMsg(greeting) // The goroutine reports a broken stream.
	return nil
}

func (l *ownLink) close() {
	if l.client != nil {
		_ = l.client.Close()
	}
}

func (l *ownLink) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", l.address)
}

func frameFor(m outbound) (*frame, error) {
	to := m.call.sender
	data, err := proto.Marshal(m.content)
	envelope := &remote.MessageEnvelope{MessageData: data, TargetRequestId: to.GetRequestId()}
	batch := &remote.MessageBatch{
		TypeNames: []string{string(proto.MessageName(m.content))}, Envelopes: []*remote.MessageEnvelope{envelope},
	}
	if _, isSystemMessage := m.content.(actor.SystemMessage); !isSystemMessage {
		batch.Senders, envelope.Sender = []*actor.PID{m.call.self}, 1
	}
	if len(m.header) > 0 {
		envelope.MessageHeader = &remote.MessageHeader{HeaderData: m.header}
	}
	return &frame{batch: batch, targets: [][]byte{m.call.wire.encodeTarget(to)}}, err
}

// newClient takes a dial function, since gRPC would also read an address as the path of a socket file.
func newClient(address string, dial func(context.Context) (net.Conn, error)) (*grpc.ClientConn, error) {
	return grpc.NewClient("passthrough:///system", grpc.WithAuthority(address),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return dial(ctx) }))
}

func openStream(ctx context.Context, client *grpc.ClientConn) (grpc.ClientStream, error) {
	const method = "/" + serviceName + "/" + methodName
	return client.NewStream(ctx, new(describeStream(nil)), method, grpc.ForceCodec(frameCodec{}))
}

// awaitEnd returns io.EOF for a stream that the system has read to its end.
func awaitEnd(stream grpc.ClientStream) error {
	for {
		f := &frame{}
		if err := stream.RecvMsg(f); err != nil {
			return err
		}
		if f.control.GetDisconnectRequest() != nil {
			return errGone
		}
	}
}
