package gateway

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// After this long without an event, a watch asks whether it is still alive.
const keepAliveInterval = 5 * time.Second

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
	e, err := awaitEndpoint(ctx, system, gateway.GetAddress())
	if err != nil {
		return err
	}
	var self *actor.PID
	send := func(request messages.Request, isKeepAlive bool) {
		value, _ := Encode(request) // These always encode.
		envelope := envelopeOf(value, self)
		if isKeepAlive {
			envelope.SetHeader(keepAliveHeader, "true")
		}
		if e.lost.Err() == nil { // Otherwise protoactor would dial again, for a watch that has ended.
			system.Root.Send(gateway, envelope)
		}
	}
	subscription := kit.Subscribe(request, func(r messages.Request, _ func(messages.Reply)) { send(r, false) }, nil)
	s := &subscriber{gateway: gateway, endpoint: e, subscription: subscription}
	self = system.Root.Spawn(actor.PropsFromProducer(func() actor.Actor { return s }))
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
		hasNewPart := s.hasNewPart.Swap(false)
		switch {
		case isSilent && hasNewPart: // A long event is arriving.
		case isSilent && isOwedAReply:
			return fmt.Errorf("%w: %s has not answered for %v", ErrUnavailable, e.address, timeout)
		case isSilent:
			send(&messages.Ack{}, true)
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

// subscriber is the actor that a watch's events are sent to.
type subscriber struct {
	gateway      *actor.PID
	endpoint     *endpoint
	subscription *kit.Subscription
	parts        joiner
	isCutOff     bool
	hasNewPart   atomic.Bool // The loop of the watch clears it.
}

func (s *subscriber) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		ctx.Watch(s.gateway)
	case *actor.Terminated:
		if message.GetWhy() == actor.TerminatedReason_AddressTerminated {
			s.forgetGateway(ctx)
			s.subscription.Deliver(&failure{err: s.endpoint.lossError()})
		} else {
			s.subscription.Deliver(&failure{err: noSuchActor(s.gateway)})
		}
	case *actor.DeadLetterResponse:
		s.subscription.Deliver(&failure{err: noSuchActor(s.gateway)})
	case *wrapperspb.BytesValue:
		switch reply, err := s.parts.add(message, ctx.MessageHeader()); {
		case err != nil:
			s.subscription.Deliver(&failure{err: err})
		case reply != nil:
			s.subscription.Deliver(reply)
		default:
			s.hasNewPart.Store(true)
		}
	case *actor.Stopping:
		if !s.isCutOff {
			ctx.Unwatch(s.gateway)
		}
	}
}

// forgetGateway keeps our stop from being reported to a gateway that has gone. protoactor would
// dial it for that, and leaks a gRPC connection at each failed dial.
func (s *subscriber) forgetGateway(ctx actor.Context) {
	s.isCutOff = true
	self, _ := ctx.ActorSystem().ProcessRegistry.Get(ctx.Self())
	self.SendSystemMessage(ctx.Self(), &actor.Unwatch{Watcher: s.gateway})
}
