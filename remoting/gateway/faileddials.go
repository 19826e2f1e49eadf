package gateway

import (
	"context"

	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc"
)

// CloseFailedDials is an option for remote.Configure, after any remote.WithDialOptions. Without it,
// protoactor leaks a gRPC client at each dial that fails, and those go on dialling. [Dial] avoids such
// dials. An actor cannot: it may send just as the gateway is lost, and if it stops during an outage,
// protoactor tells the gateway. A host with [Props] cannot either, since it replies to callers that may be gone.
func CloseFailedDials() remote.ConfigOption {
	return func(config *remote.Config) {
		config.DialOptions = append(config.DialOptions, grpc.WithChainStreamInterceptor(closeOnFailure))
	}
}

// closeOnFailure relies on protoactor making a client for each stream, and a new one for its next attempt.
func closeOnFailure(
	ctx context.Context, description *grpc.StreamDesc, client *grpc.ClientConn, method string, open grpc.Streamer,
	options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	stream, err := open(ctx, description, client, method, options...)
	if err != nil {
		_ = client.Close() // The first error says more.
	}
	return stream, err
}
