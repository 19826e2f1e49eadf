package remoting

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// register parses a registration's body only if it is new on its connection, or if the
// backend no longer honours its receipt for it.
func (e *endpoint) register(b *transport.Batch, f *wire.Frame) {
	t, last := f.Ticket(), b.LastRegistration()
	body := protocol.IdentifyBody(f)
	if abridged := last.Repeat(f, body); abridged != nil {
		if reply, ok := b.Await(abridged).(*messages.Registered); ok {
			b.Reply(t, reply, e.AppendReply)
			return
		}
	}
	request, ok := e.decode(b, f).(*messages.RegisterBroker)
	if !ok {
		return
	}
	request.WantsReceipt = true
	if reply := b.Await(request); reply != nil {
		last.Remember(body, request, reply)
		b.Reply(t, reply, e.AppendReply)
	}
}
