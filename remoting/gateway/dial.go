package gateway

import (
	"context"
	"crypto/rand"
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

// PID returns the actor that takes requests at a gateway's host:port.
func PID(address string) *actor.PID { return actor.NewPID(address, actorName) }

// Dial returns the gateway at address as methods. The system must have started
// protoactor's remote, on an address that the gateway can reach. A context
// without a deadline gets one of ten seconds, since a lost message has no reply;
// that does not apply to Watch.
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
		value, err := Encode(request)
		if err != nil {
			return nil, err
		}
		if _, bounded := ctx.Deadline(); !bounded {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, defaultTimeout)
			defer cancel()
		}
		replies := make(replySlot, 1)
		self, _ := system.ProcessRegistry.Add(replies, callPrefix+rand.Text())
		defer system.ProcessRegistry.Remove(self)
		system.Root.RequestWithCustomSender(to(), value, self)
		select {
		case value := <-replies:
			return decodeReply(gateway.GetAddress(), value)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// decodeReply returns a refusal as the error. The value is nil if the gateway cannot be reached.
func decodeReply(address string, value *wrapperspb.BytesValue) (messages.Reply, error) {
	if value == nil {
		return nil, fmt.Errorf(
			"no gateway can be reached at %s (has this system started protoactor's remote?)", address)
	}
	message, err := Decode(value)
	switch reply := message.(type) {
	case nil:
		return nil, err
	case *messages.Error:
		return nil, reply
	case messages.Reply:
		return reply, nil
	}
	return nil, fmt.Errorf("the gateway answered with %T", message)
}

// replySlot is an actor.Process that keeps replies, and nil for a dead letter.
// It stands in for a future, which takes no context and races its timeout.
type replySlot chan *wrapperspb.BytesValue

func (s replySlot) SendUserMessage(_ *actor.PID, message any) {
	value, _ := actor.UnwrapEnvelopeMessage(message).(*wrapperspb.BytesValue)
	select {
	case s <- value:
	default:
	}
}

func (replySlot) SendSystemMessage(*actor.PID, any) {}
func (replySlot) Stop(*actor.PID)                   {}
