package designs

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// rules is namesrv's tables with nothing to guard them.
type rules struct {
	settings *messages.Settings
	tables   routing.Tables
}

func (r *rules) lookUp(
	in *routing.View, request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool,
) error {
	if !in.Route(request, routing.Env{Settings: r.settings}, out, isKnown) {
		return messages.ErrNoTopic
	}
	return nil
}

func (r *rules) query(in *routing.View, request messages.Request) messages.Reply {
	return in.Answer(request, routing.Env{Settings: r.settings})
}

func (r *rules) apply(request messages.Request, from routing.Channel) messages.Reply {
	return r.tables.Apply(request, routing.Env{Settings: r.settings, Now: time.Now(), Channel: from}).Reply
}

func (r *rules) disconnect(from routing.Channel) {
	r.tables.Disconnect(routing.Env{Settings: r.settings, Now: time.Now(), Channel: from})
}
