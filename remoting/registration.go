package remoting

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// register reads a registration again, in full, if the backend no longer honours the
// receipt that has stood in for its topics.
func (e *endpoint) register(b *transport.Batch, f *wire.Frame) {
	request, ok := e.decode(b, f).(*messages.RegisterBroker)
	if !ok {
		return
	}
	request.WantsReceipt = true
	reply := b.Await(request)
	b.TopicMemo().Keep(reply)
	if _, isRefused := reply.(*messages.Error); isRefused && request.Receipt != 0 {
		e.register(b, f) // The memo now has no receipt.
	} else if reply != nil {
		b.Reply(f.Ticket(), reply, e.AppendReply)
	}
}
