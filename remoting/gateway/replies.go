package gateway

import (
	"fmt"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// outgoing brings a reply, an event or a notice to the gateway's actor, so that none of the
// name server's actors has to encode it.
type outgoing struct {
	kit.Internal
	call  *call
	reply messages.Reply

	value   *wrapperspb.BytesValue // It is set once the reply is encoded.
	unwatch *messages.Unwatch      // It is set if the reply's watch cannot go on.
}

// replyTo returns the function that takes a call's replies, on any goroutine.
func (a *gatewayActor) replyTo(c *call) func(messages.Reply) {
	root, self := a.ctx.ActorSystem().Root, a.ctx.Self()
	return func(reply messages.Reply) { root.Send(self, &outgoing{call: c, reply: reply}) }
}

// answer replies to a call that does not go to the name server.
func (a *gatewayActor) answer(c *call, reply messages.Reply) {
	a.send(c, a.encode(c, reply))
	a.release(c)
}

// passOn sends a reply to its caller. One that needs the encoder comes here twice.
func (a *gatewayActor) passOn(o *outgoing) {
	c := o.call
	switch {
	case o.value != nil:
		c.caller.encoding--
	case c.caller.encoding > 0 || a.needsEncoder(o): // A short one must not overtake its caller's long one.
		c.caller.encoding++
		a.ctx.Request(a.encoder, o)
		return
	default:
		o.value = a.encode(c, o.reply)
	}
	if o.unwatch != nil {
		c.caller.Submit(o.unwatch, ignoreReply)
	}
	a.send(c, o.value)
	if !c.isAnswered {
		a.finish(c)
	}
}

// needsEncoder reports whether a reply may be long, or answers a read while there is no room.
func (a *gatewayActor) needsEncoder(o *outgoing) bool {
	q := o.call.queue
	readMustWait := q != nil && (q.isLong || a.replies.IsFull())
	return readMustWait || eventIn(o.reply) != nil || protocol.IsLong(o.reply)
}

// eventIn returns nil for a reply that is no event.
func eventIn(reply messages.Reply) *messages.Event {
	if lazy, ok := reply.(*routing.LazyEvent); ok {
		return &lazy.Event
	}
	event, _ := reply.(*messages.Event)
	return event
}

// runEncoder is the encoder's Receive. That is an actor of its own, so that a heartbeat waits
// neither for room nor for another caller's long reply.
func (s *shared) runEncoder(ctx actor.Context) {
	o, ok := ctx.Message().(*outgoing)
	if !ok || s.replies.AwaitRoom(s.closing) != nil {
		return
	}
	if event := eventIn(o.reply); event != nil {
		o.reply = s.buildEvent(o)
		if eventIn(o.reply) == nil {
			o.unwatch = &messages.Unwatch{Watch: event.Watch}
		}
	}
	o.value = s.encode(o.call, o.reply)
	ctx.Respond(o)
}

// buildEvent returns the whole event, or the refusal that ends its watch. The subscriber may
// have lost its role. And since an event travels whole, its routes must not take far more
// memory than the tables do. The names of topics do not count: the tables hold as many.
func (s *shared) buildEvent(o *outgoing) messages.Reply {
	const queueBytes, memberBytes, nameBytes = 120, 50, 25 // These are estimates for msgpack.
	if refusal := s.checkRole(o.call.peer, "Watch", messages.RoleRead); refusal != nil {
		return refusal
	}
	event, isLazy := o.reply.(*routing.LazyEvent)
	if !isLazy {
		return o.reply
	}
	size, limit := 0, s.settings.MaxFrameBytes
	for distinct := range event.EachRoute() {
		size += queueBytes * (len(distinct.Route.Queues) + len(distinct.Route.Mappings))
		for _, g := range distinct.Route.Groups {
			for _, m := range g.Members {
				size += memberBytes + nameBytes*len(m.FilterServers)
			}
		}
		if size > limit {
			return messages.ErrFailed.With(fmt.Sprintf("the watch has ended: an event's routes would be larger "+
				"than maxFrameBytes (%d); watch fewer topics, or over HTTP or RocketMQ's port", limit))
		}
	}
	return event.Whole()
}

// encode counts the result against the memory for replies, so send must follow.
func (s *shared) encode(c *call, reply messages.Reply) *wrapperspb.BytesValue {
	value, err := Encode(reply)
	if err != nil {
		s.log.Error("the gateway cannot encode a reply", zap.Error(err))
		value, _ = Encode(kit.PanicReply()) // An error always encodes.
	}
	s.replies.Add(c.sizeOf(value))
	return value
}
