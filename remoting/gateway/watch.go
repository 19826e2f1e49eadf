package gateway

import (
	"context"
	"fmt"
	"net"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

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

// watch is one attempt at [messages.API.Watch]. It has an actor of its own, whose
// stop ends the watch at the gateway.
func watch(ctx context.Context, root *actor.RootContext, gateway *actor.PID, request *messages.Watch, yield func(*messages.Event) bool) error {
	inbox := make(replySlot, messages.WatchWindow+4) // Then EventLagged, an error, a keep-alive's reply and a loss.
	self := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Watch(gateway)
		case *wrapperspb.BytesValue, *actor.Terminated, *actor.DeadLetterResponse:
			inbox.SendUserMessage(nil, message)
		case *actor.Stopping:
			ctx.Unwatch(gateway)
		}
	}))
	defer root.Stop(self)
	send := func(request messages.Request, header map[string]string) {
		value, _ := Encode(request) // These always encode.
		root.Send(gateway, &actor.MessageEnvelope{Header: header, Message: value, Sender: self})
	}

	send(request, nil)
	for isAsking := true; ; {
		patience := keepAliveInterval
		if isAsking {
			patience = defaultTimeout
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
			if isAsking {
				return fmt.Errorf("the gateway at %s has not answered for %v", gateway.GetAddress(), patience)
			}
			isAsking = true
			send(&messages.Ack{}, map[string]string{keepAliveHeader: "true"})
		case value := <-inbox:
			reply, err := decodeReply(gateway.GetAddress(), value)
			if isAsking = false; err != nil {
				return err
			}
			if event, isEvent := reply.(*messages.Event); isEvent {
				ack := event.Ack()
				if !yield(event) {
					return nil
				}
				send(ack, nil)
			}
		}
	}
}
