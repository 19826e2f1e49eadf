package route

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Event is a new revision of the routing tables.
type Event struct {
	kit.Changes
	View     *routing.View
	Departed []messages.Departure
}

// eventOf takes the tables before and after an outcome. The call is nil if no caller has
// asked for the change.
func eventOf(call *kit.Call, outcome routing.Outcome, before, after *routing.View) *Event {
	event := &Event{View: after, Departed: outcome.Departed}
	for _, departure := range outcome.Departed {
		change := departure.Change()
		key := routing.BrokerKey{Cluster: departure.Broker.Cluster, Addr: departure.Broker.Addr}
		change.LastHeard = before.LastHeard(key).UTC().Truncate(time.Millisecond)
		if call != nil && departure.Reason == messages.ReasonUnregistered { // Anyone may ask for that.
			change.Caller, change.AccessKey = call.Caller, call.AccessKey
		}
		event.Changes = append(event.Changes, change)
	}
	for _, broker := range outcome.Joined {
		event.Changes = append(event.Changes, broker.Change())
	}
	if outcome.HasEffect {
		event.AddCall(call, outcome.Reply)
	}
	return event
}
