// Package designs has the other ways in which a name server could share its routing
// tables. Each is served by namesrv's own codec and TCP code. None has timers for each
// broker, snapshots, watches or an audit trail, which is in their favour.
package designs

import (
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Store is the tables, and what guards them.
type Store interface {
	Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error
	Query(request messages.Request) messages.Reply
	Apply(request messages.Request, from routing.Channel) messages.Reply
	Disconnect(from routing.Channel)
}
