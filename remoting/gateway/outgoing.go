package gateway

import (
	"fmt"
	"sync/atomic"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// outgoing brings a reply or an event to the relay, to keep encoding off the
// name server's actors.
type outgoing struct {
	relay   *actor.PID
	to      *caller
	back    wayBack
	reply   messages.Reply
	answers *call // Nil for a notice, and for a watch's later events.

	value   *wrapperspb.BytesValue // Set once it is encoded.
	unwatch *messages.Unwatch      // Set if its watch cannot go on.
}

// replyTo takes a nil call for notices.
func replyTo(ctx actor.Context, to *caller, back wayBack, answers *call) func(messages.Reply) {
	root, relay := ctx.ActorSystem().Root, ctx.Self()
	var unanswered atomic.Pointer[call]
	unanswered.Store(answers)
	return func(reply messages.Reply) {
		root.Send(relay, &outgoing{relay: relay, to: to, back: back, reply: reply, answers: unanswered.Swap(nil)})
	}
}

// needsEncoder picks what may be long, and any read while there is no room.
func (r *relay) needsEncoder(o *outgoing) bool {
	switch o.reply.(type) {
	case *messages.Event, *routing.LazyEvent:
		return true
	}
	isRead := o.answers != nil && o.answers.lane != nil
	return isRead && (o.answers.lane.isLong || r.replies.IsFull()) || protocol.IsLong(o.reply)
}

// encodeInTurn is an actor of its own, so that heartbeats wait neither for room nor
// for a long reply. It reads only the relay's fields that never change.
func (r *relay) encodeInTurn(ctx actor.Context) {
	if o, ok := ctx.Message().(*outgoing); ok && r.replies.AwaitRoom(r.closing) == nil {
		if event, isLazy := o.reply.(*routing.LazyEvent); isLazy {
			o.reply, o.unwatch = buildWithin(event, r.settings.MaxFrameBytes)
		}
		o.value = r.encode(o.reply, o.back)
		ctx.Send(o.relay, o)
	}
}

// buildWithin refuses an event that would dwarf the tables, since it travels whole.
// The names of topics do not count: the tables hold as many.
func buildWithin(event *routing.LazyEvent, limit int) (messages.Reply, *messages.Unwatch) {
	const queueBytes, memberBytes, nameBytes = 120, 50, 25 // About, in msgpack.
	size := 0
	for shared := range event.EachRoute() {
		size += queueBytes * (len(shared.Route.Queues) + len(shared.Route.Mappings))
		for _, g := range shared.Route.Groups {
			for _, m := range g.Members {
				size += memberBytes + nameBytes*len(m.FilterServers)
			}
		}
		if size > limit {
			return messages.ErrFailed.With(fmt.Sprintf(
				"the watch has ended: an event's routes would be larger than maxFrameBytes (%d); watch fewer topics, or over HTTP or RocketMQ's port", limit,
			)), &messages.Unwatch{Watch: event.Watch}
		}
	}
	return event.Whole(), nil
}

// encode counts the result's cost.
func (r *relay) encode(reply messages.Reply, back wayBack) *wrapperspb.BytesValue {
	value, err := Encode(reply)
	if err != nil {
		r.log.Error("the gateway cannot encode a reply", zap.Error(err))
		value, _ = Encode(kit.PanicReply()) // An error always encodes.
	}
	r.replies.Add(back.costOf(value))
	return value
}

func (r *relay) passOn(ctx actor.Context, o *outgoing) {
	if o.value == nil {
		r.endIfForbidden(o)
	}
	switch {
	case o.value != nil:
		o.to.encoding--
	case o.to.encoding > 0 || r.needsEncoder(o): // A short one must not overtake its caller's long one.
		o.to.encoding++
		ctx.Send(r.encoder, o)
		return
	default:
		o.value = r.encode(o.reply, o.back)
	}
	if o.unwatch != nil {
		o.to.Submit(o.unwatch, func(messages.Reply) {})
	}
	r.send(ctx, o.back, o.value)
	if o.answers != nil {
		r.finish(ctx, o.answers)
	}
}

// IgnoreDeadLetterLogging keeps replies out of a host's log.
func (*outgoing) IgnoreDeadLetterLogging() {}

// answer replies to the message at hand.
func (r *relay) answer(ctx actor.Context, reply messages.Reply) {
	back, _ := wayBackOf(ctx)
	r.send(ctx, back, r.encode(reply, back))
}
