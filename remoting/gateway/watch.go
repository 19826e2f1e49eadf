package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// After this long without an event, a watch asks whether it is still alive.
const keepAliveInterval = 5 * time.Second

// checkListening fails if nothing listens at another system's address. protoactor leaks a
// gRPC connection at each failed dial, and a watch may try again for days.
func checkListening(ctx context.Context, system *actor.ActorSystem, address string) error {
	if address == system.Address() {
		return nil
	}
	socket, err := (&net.Dialer{Timeout: defaultTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("no gateway can be reached: %w", err)
	}
	return socket.Close()
}

// failure ends a subscription with any error. As a reply, a *messages.Error would count as
// the server's refusal, after which the watch is not tried again.
type failure struct {
	messages.Done
	err error
}

// watch is one attempt at [messages.API.Watch]. It has an actor of its own, whose stop ends the
// watch at the gateway.
func watch(
	ctx context.Context, system *actor.ActorSystem, gateway *actor.PID, request *messages.Watch,
	yield func(*messages.Event) bool,
) error {
	if err := checkListening(ctx, system, gateway.GetAddress()); err != nil {
		return err
	}
	var self *actor.PID
	send := func(request messages.Request, header map[string]string) {
		value, _ := Encode(request) // These always encode.
		system.Root.Send(gateway, &actor.MessageEnvelope{Header: header, Message: value, Sender: self})
	}
	subscription := kit.Subscribe(request, func(r messages.Request, _ func(messages.Reply)) { send(r, nil) }, nil)
	self = system.Root.Spawn(subscriberProps(gateway, subscription))
	defer system.Root.Stop(self)

	// Silence is a failure while the gateway owes us a reply. At other times, it makes us send a keep-alive.
	for isOwedAReply := true; ; {
		timeout := keepAliveInterval
		if isOwedAReply {
			timeout = defaultTimeout
		}
		waiting, cancel := context.WithTimeout(ctx, timeout)
		reply, err := subscription.Next(waiting)
		cancel()
		isSilent := errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
		switch {
		case isSilent && isOwedAReply:
			return fmt.Errorf("the gateway at %s has not answered for %v", gateway.GetAddress(), timeout)
		case isSilent:
			send(&messages.Ack{}, map[string]string{keepAliveHeader: "true"})
		case err != nil:
			return err
		}
		isOwedAReply = isSilent
		switch reply := reply.(type) {
		case *failure:
			return reply.err
		case *messages.Event:
			if !subscription.Yield(reply, yield) {
				return nil
			}
		}
	}
}

func subscriberProps(gateway *actor.PID, subscription *kit.Subscription) *actor.Props {
	return actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Watch(gateway)
		case *wrapperspb.BytesValue, *actor.Terminated, *actor.DeadLetterResponse:
			value, _ := message.(*wrapperspb.BytesValue) // It is nil if the gateway has gone.
			reply, err := decodeReply(gateway.GetAddress(), value)
			if err != nil {
				reply = &failure{err: err}
			}
			subscription.Deliver(reply)
		case *actor.Stopping:
			ctx.Unwatch(gateway)
		}
	})
}
