package gateway

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/actor-namesrv/namesrv/messages"
)

// A probe is a batch with no message in it, on a connection of its own. It shows what a port makes
// of a real batch, and a refusal does not cost the calling system its connection.

// probe fails unless the port reads what this program's protoactor writes. A gRPC port with TLS
// passes without that check, since only the caller's remote has the certificates.
func probe(address string) error {
	ctx, cancel := context.WithTimeout(context.Background(), defaultTimeout)
	defer cancel()
	err := sendEmptyBatch(ctx, address, 0)
	result, isFromGRPC := status.FromError(err)
	switch {
	case err == nil || !isFromGRPC: // Any other error is that of the dial, which names its cause.
		return err
	case result.Code() == codes.Internal: // That is how gRPC refuses what it cannot decode.
		return fmt.Errorf("the protoactor at %s has another wire protocol than this program's; build both with "+
			"the same version, or give the gateway a port of its own, on which it serves both", address)
	case ctx.Err() != nil:
		return fmt.Errorf("%s has not answered for %v", address, defaultTimeout)
	case isGRPCOverTLS(ctx, address):
		return nil
	}
	return fmt.Errorf("%s is not the port of a gateway, or has maxGatewayConnections already", address)
}

// probeSize refuses a request that is longer than the port takes.
func probeSize(ctx context.Context, address string, size int) error {
	if status.Code(sendEmptyBatch(ctx, address, size)) != codes.ResourceExhausted {
		return nil
	}
	return messages.ErrFailed.With(fmt.Sprintf("the request has %d bytes, more than %s takes at once; raise "+
		"maxFrameBytes, or for a gateway on a host's remote, its grpc.MaxRecvMsgSize", size, address))
}

// sendEmptyBatch sends a batch of about that size, with a target that only our wire allows. Its error is that of the
// dial, or else has a gRPC status.
func sendEmptyBatch(ctx context.Context, address string, size int) error {
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer func() { _ = socket.Close() }()
	client, err := newClient(address, func(context.Context) (net.Conn, error) { return socket, nil })
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	stream, err := openStream(ctx, client)
	if err != nil {
		return err
	}
	// The older protoactor cannot read a name as a PID. The newer one cannot read this PID as a name, since
	// protobuf writes the length 128 with a byte that is not UTF-8.
	target := []byte(actorName)
	if ownWire() == wireOfPIDs {
		target = wireOfPIDs.encodeTarget(actor.NewPID(address, strings.Repeat("x", 128)))
	}
	batch := &remote.MessageBatch{TypeNames: []string{strings.Repeat("x", size)}}
	_ = stream.SendMsg(&frame{batch: batch, targets: [][]byte{target}}) // The status says why either fails.
	_ = stream.CloseSend()
	if err := awaitEnd(stream); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

// isGRPCOverTLS goes only as far as the server's choice of a protocol. It trusts nothing, and sends nothing.
func isGRPCOverTLS(ctx context.Context, address string) (isGRPC bool) {
	dialer := tls.Dialer{Config: &tls.Config{
		NextProtos: []string{"h2"}, InsecureSkipVerify: true, //nolint:gosec // The handshake is broken off below.
		VerifyConnection: func(state tls.ConnectionState) error {
			isGRPC = state.NegotiatedProtocol == "h2"
			return errors.ErrUnsupported
		},
	}}
	_, _ = dialer.DialContext(ctx, "tcp", address) // It always fails.
	return isGRPC
}
