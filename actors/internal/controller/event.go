package controller

import (
	"log/slog"

	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// eventOf returns the event, which has no state since nobody watches the groups. It must be
// called while the outcome's answers still have their calls.
func (a *controllerActor) eventOf(outcome election.Outcome) (event kit.Changes) {
	note := func(message string, attribute slog.Attr) {
		event = append(event, messages.Change{Message: message, Attributes: []slog.Attr{attribute}})
	}
	for _, e := range outcome.Elections {
		event = append(event, e.Change())
	}
	if outcome.Imported > 0 {
		note("imported the controller's state", slog.Int("groups", outcome.Imported))
	}
	for _, name := range outcome.Confirmed {
		note("the brokers have confirmed a group's state", slog.String("group", name))
	}
	for _, answer := range outcome.Answers {
		if _, isRefusal := answer.Reply.(*messages.Error); answer.HasEffect && !isRefusal {
			event.AddCall(a.calls[answer.Ticket], answer.Reply)
		}
	}
	return event
}
