package gateway

import (
	"fmt"
	"iter"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/stream"
)

// outgoing brings a reply, an event or a notice to the gateway's actor, so that none of the
// name server's actors has to encode it.
type outgoing struct {
	kit.Internal
	call  *call
	reply messages.Reply
}

// encoded is a reply that is ready for its writer.
type encoded struct {
	kit.Internal
	call    *call
	value   *wrapperspb.BytesValue
	records iter.Seq[[]byte] // If it is set, value is the first record of an event, and these are the rest.
	size    int              // So much counts against the memory until the reply has been sent.

	watch     uint64 // It is set for an event, and for the refusal that takes an event's place.
	isRefusal bool
}

// replyTo returns the function that takes a call's replies, on any goroutine.
func (a *gatewayActor) replyTo(c *call) func(messages.Reply) {
	return func(reply messages.Reply) { a.tell(&outgoing{call: c, reply: reply}) }
}

// answer replies to a call that does not go to the name server.
func (a *gatewayActor) answer(c *call, reply messages.Reply) {
	a.send(a.encode(c, reply))
	a.release(c)
}

// passOn sends a reply to its caller, or first to the encoder.
func (a *gatewayActor) passOn(o *outgoing) {
	from := o.call.caller
	if from.encoding > 0 || a.needsEncoder(o) { // A short reply must not overtake its caller's long one.
		from.encoding++
		a.ctx.Request(a.encoder, o)
	} else {
		a.sendAndFinish(a.encode(o.call, o.reply))
	}
}

func (a *gatewayActor) sendAndFinish(reply *encoded) {
	a.send(reply)
	if !reply.call.isAnswered {
		a.finish(reply.call)
	}
}

// send drops a reply that nobody wants, or that can have no writer.
func (a *gatewayActor) send(reply *encoded) {
	if writer := a.writerFor(reply.call); writer != nil {
		a.ctx.Send(writer, reply)
	} else {
		a.replies.Add(-reply.size)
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
	event := eventIn(o.reply)
	if event == nil {
		ctx.Respond(s.encode(o.call, o.reply))
		return
	}
	reply := s.encodeEvent(o)
	reply.watch = event.Watch
	ctx.Respond(reply)
}

// encodeEvent returns the event, or the refusal that ends its watch. The subscriber may have lost its role.
func (s *shared) encodeEvent(o *outgoing) *encoded {
	if refusal := s.checkRole(o.call.peer, "Watch", messages.RoleRead); refusal != nil {
		return s.encode(o.call, refusal)
	}
	event, isLazy := o.reply.(*routing.LazyEvent)
	switch {
	case !isLazy:
		return s.encode(o.call, o.reply)
	case !o.call.takesParts():
		return s.encode(o.call, s.wholeEvent(event))
	}
	reply := &encoded{
		call: o.call, value: wrapperspb.Bytes(protocol.EventStart(&event.Event)),
		records: protocol.EventRest(event.EachRoute()),
	}
	return s.holdReply(reply, stream.MemoryOf(event))
}

// wholeEvent refuses an event whose routes would take far more memory than the tables do. The
// names of topics do not count: the tables hold as many.
func (s *shared) wholeEvent(event *routing.LazyEvent) messages.Reply {
	const queueBytes, memberBytes, nameBytes = 120, 50, 25 // These are estimates for msgpack.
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
				"than maxFrameBytes (%d); watch fewer topics, or use gateway.Dial, which takes events in parts", limit))
		}
	}
	return event.Whole()
}

// encode counts the result against the memory for replies, so send must follow.
func (s *shared) encode(c *call, reply messages.Reply) *encoded {
	value, err := Encode(reply)
	if err != nil {
		s.log.Error("the gateway cannot encode a reply", zap.Error(err))
		reply = kit.PanicReply()
		value, _ = Encode(reply) // An error always encodes.
	}
	_, isRefusal := reply.(*messages.Error)
	return s.holdReply(&encoded{call: c, value: value, isRefusal: isRefusal}, 0)
}

func (s *shared) holdReply(reply *encoded, bytesOfRoutes int) *encoded {
	reply.size = len(reply.value.GetValue()) + bytesOfRoutes + reply.call.headerSize + bytesPerMessage
	s.replies.Add(reply.size)
	return reply
}
