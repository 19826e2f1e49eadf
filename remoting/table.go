package remoting

import (
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// newTable returns the name server's table of requests. How each is served, and
// to whom, follows from its declaration.
func newTable(backend Backend) transport.Table {
	table := transport.Table{}
	for _, entry := range protocol.Entries() {
		e := newEndpoint(entry, backend)
		handler := transport.Handler{Role: entry.Role, Serve: e.serve}
		switch entry.Code {
		case protocol.CodeGetRoute:
			if _, e.Writes = backend.(lookupSubmitter); e.Writes {
				break
			}
			cache := &routeCache{}
			handler.NewServe = func() transport.ServeFunc { return newLookup(backend, cache).serve }
		case protocol.CodeRegisterBroker:
			handler.Serve = func(b *transport.Batch, f *wire.Frame) { b.InTurn(e.serve, f) }
			handler.Dropped = countAsHeartbeat
		}
		table[entry.Code] = handler
	}
	watch, _ := messages.DeclarationOf(&messages.Watch{})
	table[protocol.CodeWatch] = transport.Handler{Role: watch.Role, Serve: serveWatch}
	table[protocol.CodePoll] = transport.Handler{Role: watch.Role, Serve: servePoll}
	return table
}

func serveWatch(b *transport.Batch, f *wire.Frame) {
	if request, refusal := protocol.ReadWatch(f); refusal != nil {
		b.Refuse(f.Ticket(), refusal)
	} else {
		b.Watch(f.Ticket(), request)
	}
}

func servePoll(b *transport.Batch, f *wire.Frame) {
	if wait, refusal := protocol.ReadPoll(f); refusal != nil {
		b.Refuse(f.Ticket(), refusal)
	} else {
		b.Poll(f.Ticket(), wait)
	}
}

// endpoint serves one request code.
type endpoint struct {
	protocol.Entry
	backend Backend
	limits  protocol.Limits
	isAside bool // The connection does not wait for a write's reply.
}

func newEndpoint(entry protocol.Entry, backend Backend) *endpoint {
	settings := backend.Settings()
	return &endpoint{Entry: entry, backend: backend, limits: protocol.Limits{MaxDepth: settings.MaxNestingDepth, MaxInflated: settings.MaxInflatedBytes}}
}

// decode returns nil for a request that it has refused.
func (e *endpoint) decode(b *transport.Batch, f *wire.Frame) messages.Request {
	b.Hold()
	limits := e.limits
	limits.Reserve = b.Reserve
	request, refusal := e.ReadRequest(f, limits)
	if refusal != nil && refusal.Code == messages.ErrBusy {
		b.Drop(refusal)
	} else if refusal != nil {
		b.Refuse(f.Ticket(), refusal)
	}
	return request
}

func (e *endpoint) serve(b *transport.Batch, f *wire.Frame) {
	switch t, request := f.Ticket(), e.decode(b, f); {
	case request == nil:
	case e.Writes && e.isAside:
		b.SubmitAside(t, request, e.AppendReply)
	case e.Writes:
		b.Submit(t, request, e.AppendReply)
	default:
		b.Settle()
		e.read(b, t, request)
	}
}

func (e *endpoint) read(b *transport.Batch, t wire.Ticket, request messages.Request) {
	audience := b.Audience()
	if _, isMembers := request.(*messages.GetMembers); isMembers {
		audience = b.AudienceUnlessInside()
	}
	answer := func() messages.Reply { return query(e.backend, b.Server(), request, audience) }
	switch {
	case e.Owner == messages.OwnerSettings: // A stand-in Backend's Query may know only routes and KV.
		b.Submit(t, request, e.AppendReply)
	case e.Long:
		b.ReplyInTurn(t, answer, e.AppendReply)
	default:
		if reply := answer(); protocol.IsLong(reply) {
			b.ReplyInTurn(t, func() messages.Reply { return reply }, e.AppendReply)
		} else {
			b.Reply(t, reply, e.AppendReply)
		}
	}
}

// countAsHeartbeat keeps a broker whose registration we had no memory for from
// being taken for silent.
func countAsHeartbeat(b *transport.Batch, registration *wire.Frame) {
	if heartbeat, ok := protocol.HeartbeatIn(registration); ok {
		header := wire.Header{Code: protocol.CodeHeartbeat, Flag: wire.FlagOneWay}
		b.Submit(header.Ticket(), heartbeat, func(out []byte, _ wire.Ticket, _ messages.Reply) []byte { return out })
	}
}
