package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/resume"
)

const (
	futurePrefix = "future$" // protoactor's futures have ids that start so.
	// Dial's calls look like futures. Each waits for its reply, so none of its reads has to
	// wait for a write.
	callPrefix     = futurePrefix + "call"
	defaultTimeout = 10 * time.Second
)

// ErrUnavailable is wrapped by the error of a call of [Dial] that cannot reach the gateway, or has
// lost it. The error says why. A write may still have taken effect.
var ErrUnavailable = errors.New("no gateway can be reached")

// PID returns the actor that takes requests at a gateway's host:port.
func PID(address string) *actor.PID { return actor.NewPID(address, actorName) }

// Dial returns the gateway at address as methods, which are safe for concurrent use. It connects at
// the first call, and again after a failure, and needs no closing. The system must have started
// protoactor's remote, on an address that the gateway can reach.
//
// A call fails with [ErrUnavailable] as soon as the port turns out to be closed or wrong, or the
// connection is lost. A context without a deadline gets one of ten seconds; that does not apply
// to Watch. Replies and events of any length arrive in parts, within gRPC's default limit.
func Dial(system *actor.ActorSystem, address string) messages.API {
	return DialPID(system, PID(address))
}

// DialPID is [Dial] for a gateway that was spawned from [Props], under any name.
func DialPID(system *actor.ActorSystem, gateway *actor.PID) messages.API {
	return func(ctx context.Context, request messages.Request) (messages.Reply, error) {
		// A PID caches its process, which a restarted gateway does not keep.
		to := func() *actor.PID { return actor.NewPID(gateway.GetAddress(), gateway.GetId()) }
		if f, ok := request.(*messages.Follow); ok && f != nil {
			return resume.Follow(ctx, f, func(yield func(*messages.Event) bool) error {
				return watch(ctx, system, to(), f.Watch, yield)
			})
		}
		if _, bounded := ctx.Deadline(); !bounded {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
			defer cancel()
		}
		return ask(ctx, system, to(), request)
	}
}

func ask(
	ctx context.Context, system *actor.ActorSystem, gateway *actor.PID, request messages.Request,
) (messages.Reply, error) {
	value, err := Encode(request)
	if err != nil {
		return nil, err
	}
	e, err := awaitEndpoint(ctx, system, gateway.GetAddress())
	if err != nil {
		return nil, err
	}
	size := len(value.GetValue()) + 4*bytesPerMessage // The rest is for the PIDs and the header.
	if size > defaultMaxBytes && !isLocal(system, e.address) {
		if err := probeSize(ctx, e.address, size); err != nil {
			return nil, err
		}
	}
	slot := &replySlot{arrived: make(chan *actor.MessageEnvelope, 1), abandoned: make(chan struct{})}
	defer close(slot.abandoned)
	self, _ := system.ProcessRegistry.Add(slot, callPrefix+rand.Text())
	defer system.ProcessRegistry.Remove(self)
	system.Root.Send(gateway, envelopeOf(value, self))

	var parts joiner
	for {
		message, err := slot.next(ctx, e)
		if err != nil {
			return nil, err
		}
		value, isValue := message.Message.(*wrapperspb.BytesValue)
		if !isValue { // protoactor has sent a DeadLetterResponse.
			return nil, noSuchActor(gateway)
		}
		if reply, err := parts.add(value, message.Header); reply != nil || err != nil {
			return reply, err
		}
	}
}

func noSuchActor(gateway *actor.PID) error {
	return fmt.Errorf("%w: no actor %q runs at %s", ErrUnavailable, gateway.GetId(), gateway.GetAddress())
}

func envelopeOf(request *wrapperspb.BytesValue, sender *actor.PID) *actor.MessageEnvelope {
	return &actor.MessageEnvelope{Header: map[string]string{takesPartsHeader: "true"}, Message: request, Sender: sender}
}

// replySlot is the actor.Process that a call's reply is sent to. It stands in for a future,
// which takes no context and no second message, and races its timeout.
type replySlot struct {
	ignoringProcess
	arrived   chan *actor.MessageEnvelope
	abandoned chan struct{}
}

func (s *replySlot) SendUserMessage(_ *actor.PID, message any) {
	select {
	case s.arrived <- actor.WrapEnvelope(message):
	case <-s.abandoned:
	}
}

func (s *replySlot) next(ctx context.Context, from *endpoint) (*actor.MessageEnvelope, error) {
	select {
	case message := <-s.arrived:
		return message, nil
	case <-from.lost.Done():
		if len(s.arrived) > 0 { // A gateway may answer and then close.
			return <-s.arrived, nil
		}
		return nil, context.Cause(from.lost)
	case <-ctx.Done():
		return nil, from.nameInTimeout(ctx.Err())
	}
}
