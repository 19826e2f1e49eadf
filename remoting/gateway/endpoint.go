package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/asynkron/protoactor-go/remote"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const (
	endpointPrefix = "namesrv-endpoint$"
	// A port that has not answered the probe by then is left to protoactor.
	probeTimeout = 2 * time.Second
)

// endpoint is what a calling system knows of a gateway's address. protoactor's remote tells a sender
// nothing: it retries a closed port for ten seconds, and then drops the messages. So the address is
// probed before the first call, and again after each loss of the connection.
//
// An endpoint is kept in its system's registry of processes, so that all results of Dial share it.
type endpoint struct {
	deaf
	system  *actor.ActorSystem
	address string

	probed     chan struct{}
	isDoubtful bool            // The probe has had no answer. It is set before probed is closed.
	lost       context.Context // Its cause says why calls must fail.
}

// reach returns the endpoint of an address once that has been probed.
func reach(ctx context.Context, system *actor.ActorSystem, address string) (*endpoint, error) {
	if isLocal(system, address) {
		return &endpoint{system: system, address: address, lost: context.Background()}, nil
	}
	if system.Address() == withoutRemote {
		return nil, fmt.Errorf("%w: this system has not started protoactor's remote", ErrUnavailable)
	}
	e := endpointOf(system, address)
	select {
	case <-e.probed:
		return e, nil
	case <-e.lost.Done():
		return nil, context.Cause(e.lost)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func endpointOf(system *actor.ActorSystem, address string) *endpoint {
	for {
		process, _ := system.ProcessRegistry.GetLocal(endpointPrefix + address)
		if e, isKnown := process.(*endpoint); isKnown {
			return e
		}
		lost, fail := context.WithCancelCause(context.Background())
		e := &endpoint{system: system, address: address, probed: make(chan struct{}), lost: lost}
		if pid, isFirst := system.ProcessRegistry.Add(e, endpointPrefix+address); isFirst {
			go e.follow(func(cause error) {
				system.ProcessRegistry.Remove(pid) // This comes first, so that a caller who tries again gets a new one.
				fail(cause)
			})
			return e
		}
		fail(nil)
	}
}

// follow probes the address, and has end called once: if the probe fails, or when the connection is lost.
func (e *endpoint) follow(end func(error)) {
	hasAnswered, err := probe(e.address)
	if err != nil {
		end(fmt.Errorf("%w: %w", ErrUnavailable, err))
		return
	}
	e.isDoubtful = !hasAnswered
	unsubscribe := onLoss(e.system, e.address, sync.OnceFunc(func() { end(e.lossError()) }))
	context.AfterFunc(e.lost, unsubscribe)
	close(e.probed)
}

func (e *endpoint) lossError() error {
	err := fmt.Errorf("%w: the connection to %s was lost", ErrUnavailable, e.address)
	if e.isDoubtful {
		return e.explain(err)
	}
	return fmt.Errorf("%w; the gateway has stopped, or cannot reply to this system at %s", err, e.system.Address())
}

// explain adds any doubt to the error of a call that has had no reply.
func (e *endpoint) explain(err error) error {
	if !e.isDoubtful {
		return err
	}
	return fmt.Errorf("%w; unless it uses TLS or is full, %s is not the port of a gateway", err, e.address)
}

// probe fails if nothing listens at the address, or if it cannot read what this program's protoactor
// writes. A port that does not answer may still be right: the caller's remote may use TLS, which we cannot see.
func probe(address string) (hasAnswered bool, err error) {
	socket, err := (&net.Dialer{Timeout: defaultTimeout}).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return false, err
	}
	defer func() { _ = socket.Close() }()
	result := sendEmptyBatch(address, socket)
	if status.Code(result) == codes.Internal { // That is how gRPC refuses what it cannot decode.
		return false, fmt.Errorf("the protoactor at %s has another wire than this program's; build both with the "+
			"same version, or use a current gateway.Listen or gatewayAddress, which serve both wires", address)
	}
	return errors.Is(result, io.EOF), nil
}

// sendEmptyBatch returns how the stream has ended. The batch has no message, and a target that only our wire allows.
func sendEmptyBatch(address string, socket net.Conn) error {
	target := []byte(actorName) // These bytes are no PID.
	if ownWire() == wireOfPIDs {
		target = wireOfPIDs.encodeTarget(actor.NewPID(address, strings.Repeat("x", 128))) // Its length is no UTF-8.
	}
	client, err := newClient(address, func(context.Context) (net.Conn, error) { return socket, nil })
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	stream, err := openStream(ctx, client)
	if err != nil {
		return err
	}
	empty := &frame{batch: &remote.MessageBatch{}, targets: [][]byte{target}}
	_ = stream.SendMsg(empty) // The status says why either fails.
	_ = stream.CloseSend()
	return awaitEnd(stream)
}

// deaf is an actor.Process that ignores all that it is sent.
type deaf struct{}

func (deaf) SendUserMessage(*actor.PID, any)   {}
func (deaf) SendSystemMessage(*actor.PID, any) {}
func (deaf) Stop(*actor.PID)                   {}
