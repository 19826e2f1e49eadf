package remoting

import (
	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// StandIn replaces parts of a name server, so that the benchmark can serve its other designs with
// the same codec and TCP code. It may change in any release. Each function is the method of that
// name of [actors.NameServer], which is used in place of one that is nil.
type StandIn struct {
	Lookup     func(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error
	Query      func(messages.Request) messages.Reply
	Connect    func(actors.Peer) actors.Session
	Recovering func() bool
	// SubmitsLookups sends lookups to the sessions, as writes are, for a design that publishes no routes.
	SubmitsLookups bool
}

func (s StandIn) completedBy(ns *actors.NameServer) StandIn {
	if s.Lookup == nil {
		s.Lookup = ns.Backend().Lookup
	}
	if s.Query == nil {
		s.Query = ns.Query
	}
	if s.Connect == nil {
		s.Connect = ns.Connect
	}
	if s.Recovering == nil {
		s.Recovering = ns.Backend().Recovering
	}
	return s
}
