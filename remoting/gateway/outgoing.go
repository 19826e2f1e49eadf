package gateway

import (
	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
)

// outgoing brings a reply or an event to the relay, to keep encoding off the
// name server's actors.
type outgoing struct {
	to       *caller
	reply    messages.Reply
	isAnswer bool // To a request that is counted as in flight.
	isLong   bool

	value *wrapperspb.BytesValue // It or err is set once it is encoded.
	err   error
}

func replyTo(ctx actor.Context, form outgoing) func(messages.Reply) {
	root, relay := ctx.ActorSystem().Root, ctx.Self()
	return func(reply messages.Reply) {
		o := form
		_, isEvent := reply.(*messages.Event)
		o.reply, o.isLong = reply, o.isLong || isEvent || protocol.HasLongTable(reply)
		root.Send(relay, &o)
	}
}

// encodeLong is the relay's child. It encodes what may be long, so that other
// callers' heartbeats do not wait for that.
func encodeLong(ctx actor.Context) {
	if o, ok := ctx.Message().(*outgoing); ok {
		o.value, o.err = Encode(o.reply)
		ctx.Send(ctx.Parent(), o)
	}
}

func (r *relay) passOn(ctx actor.Context, o *outgoing) {
	switch {
	case o.value != nil || o.err != nil:
		o.to.encoding--
	case o.isLong || o.to.encoding > 0: // A short one must not overtake its caller's long one.
		o.to.encoding++
		ctx.Send(r.encoder, o)
		return
	default:
		o.value, o.err = Encode(o.reply)
	}
	if o.isAnswer {
		r.inFlight--
		o.to.inFlight--
		r.dropIfIdle(o.to)
	}
	r.send(ctx, o.to.pid, o.value, o.err)
}

func (r *relay) refuse(ctx actor.Context, refusal *messages.Error) {
	value, err := Encode(refusal)
	r.send(ctx, ctx.Sender(), value, err)
}

func (r *relay) send(ctx actor.Context, to *actor.PID, value *wrapperspb.BytesValue, err error) {
	if err != nil {
		r.log.Error("the gateway cannot encode a reply", zap.Error(err))
	} else if to != nil {
		r.addresses[to.GetAddress()] = true
		ctx.Send(to, value)
	}
}
