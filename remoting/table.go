package remoting

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/protocol"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// table is the requests that a port serves, by code. It refuses any other.
type table map[int64]handler

// handler serves one request code.
type handler struct {
	role  messages.Role // It is the least that a caller needs.
	serve serveFunc
	// opens, if it is set, holds each request back until it is closed.
	opens <-chan struct{}
	// passesFullPort serves the request even on a connection beyond maxConnections.
	passesFullPort bool
}

// serveFunc answers a request, or submits it, through the batch. The frame borrows the
// connection's buffer, so nothing of it may be kept.
type serveFunc func(*caller, *transport.Batch, *wire.Frame)

// nameServerTable follows the declarations, which say how each request is served and to whom.
func (s *Server) nameServerTable() table {
	t := table{}
	for _, entry := range protocol.Entries() {
		e := s.newEndpoint(entry)
		serve := e.serve
		switch {
		case entry.Code == protocol.CodeGetRoute && s.backend.SubmitsLookups:
			e.Writes = true
		case entry.Code == protocol.CodeGetRoute:
			serve = newLookups(s.backend).serve
		case entry.Code == protocol.CodeRegisterBroker:
			serve = e.serveInTurn
		}
		t[entry.Code] = handler{role: entry.Role, serve: serve}
	}
	watch, _ := messages.DeclarationOf(&messages.Watch{})
	t[protocol.CodeWatch] = handler{role: watch.Role, serve: (*caller).startWatch}
	t[protocol.CodePoll] = handler{role: watch.Role, serve: (*caller).pollWatch}
	return t
}

func (t table) check() error {
	for code, h := range t {
		if h.role <= messages.RoleNone {
			return fmt.Errorf("request %d is not declared: it has no role", code)
		}
	}
	return nil
}

var unknownRequest = handler{role: messages.RoleLookup, serve: func(_ *caller, b *transport.Batch, f *wire.Frame) {
	b.Refuse(f.Ticket(), messages.ErrUnsupported.With(fmt.Sprintf("request type %d not supported", f.Code)))
}}

// endpoint serves a declared request.
type endpoint struct {
	protocol.Entry
	limits       protocol.Limits
	repliesLater bool // The connection does not wait for a write's reply.
}

func (s *Server) newEndpoint(entry protocol.Entry) *endpoint {
	settings := s.ns.Settings()
	limits := protocol.Limits{MaxDepth: settings.MaxNestingDepth, MaxInflated: settings.MaxInflatedBytes}
	return &endpoint{Entry: entry, limits: limits}
}

func (e *endpoint) serveInTurn(c *caller, b *transport.Batch, f *wire.Frame) {
	b.InTurn(func() { e.serve(c, b, f) })
}

func (e *endpoint) serve(c *caller, b *transport.Batch, f *wire.Frame) {
	b.Hold()
	limits := e.limits
	limits.Reserve = b.Reserve
	request, refusal := e.ReadRequest(f, limits)
	switch t := f.Ticket(); {
	case refusal != nil && refusal.Code == messages.ErrBusy:
		b.Drop(refusal)
	case refusal != nil:
		b.Refuse(t, refusal)
		c.Dropped(b, f)
	case !e.NeedsOwner():
		e.read(c, b, t, request)
	case !e.repliesLater:
		b.Submit(t, request, e.AppendReply)
	default:
		if respond := b.ReplyLater(t, e.AppendReply); respond != nil {
			c.Submit(request, respond)
		}
	}
}

func (e *endpoint) read(c *caller, b *transport.Batch, t wire.Ticket, request messages.Request) {
	b.AwaitSubmitted()
	audience := c.audience()
	if _, isMembers := request.(*messages.GetMembers); isMembers {
		audience = c.audienceUnlessOnBrokersHost()
	}
	answer := func() messages.Reply { return c.server.policy.Query(c.server.backend.Query, request, audience) }
	if e.Long {
		b.ReplyInTurn(t, answer, e.AppendReply)
	} else if reply := answer(); protocol.IsLong(reply) {
		b.ReplyInTurn(t, func() messages.Reply { return reply }, e.AppendReply)
	} else {
		b.Reply(t, reply, e.AppendReply)
	}
}
