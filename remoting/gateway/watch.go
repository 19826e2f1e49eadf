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

// knock fails if nothing listens at another system's address. protoactor leaks a
// gRPC connection at each failed dial, and a watch may try again for days.
func knock(ctx context.Context, system *actor.ActorSystem, address string) error {
	if address == system.Address() {
		return nil
	}
	socket, err := (&net.Dialer{Timeout: defaultTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("no gateway can be reached: %w", err)
	}
	return socket.Close()
}

// broken stands in the queue of a subscription for a reply that ends it, but is no refusal.
type broken struct {
	messages.Done
	err error
}

// watch is one attempt at [messages.API.Watch]. It has an actor of its own, whose stop ends the
// watch at the gateway.
func watch(
	ctx context.Context, root *actor.RootContext, gateway *actor.PID, request *messages.Watch,
	yield func(*messages.Event) bool,
) error {
	var self *actor.PID
	send := func(request messages.Request, header map[string]string) {
		value, _ := Encode(request) // These always encode.
		root.Send(gateway, &actor.MessageEnvelope{Header: header, Message: value, Sender: self})
	}
	subscription := kit.Subscribe(request, func(r messages.Request, _ func(messages.Reply)) { send(r, nil) }, nil)
	self = root.Spawn(subscriberProps(gateway, subscription))
	defer root.Stop(self)

	// While the gateway owes us a reply, its silence is a failure. Otherwise it makes us ask.
	for isOwedAReply := true; ; {
		patience := keepAliveInterval
		if isOwedAReply {
			patience = defaultTimeout
		}
		waiting, cancel := context.WithTimeout(ctx, patience)
		reply, err := subscription.Next(waiting)
		cancel()
		isSilent := errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil
		switch {
		case isSilent && isOwedAReply:
			return fmt.Errorf("the gateway at %s has not answered for %v", gateway.GetAddress(), patience)
		case isSilent:
			send(&messages.Ack{}, map[string]string{keepAliveHeader: "true"})
		case err != nil:
			return err
		}
		isOwedAReply = isSilent
		switch reply := reply.(type) {
		case *broken:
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
				reply = &broken{err: err}
			}
			subscription.Deliver(reply)
		case *actor.Stopping:
			ctx.Unwatch(gateway)
		}
	})
}
