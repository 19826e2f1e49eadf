package remoting

import (
	"errors"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
)

// query answers a read as an audience sees it. It adds what only a port knows: its
// clients, and the addressFile.
func query(backend Backend, port *transport.Server, request messages.Request, audience *addresses.Audience) messages.Reply {
	switch r := request.(type) {
	case *messages.ListClients:
		return port.Roster().Clients(r.Page)
	case *messages.ListMissingTopics:
		return port.Roster().MissingTopics(r.Page, topicTest(backend))
	case *messages.ExplainRoute:
		if r.As != "" {
			named, refusal := port.Addresses().Named(r.As)
			if refusal != nil {
				return refusal
			}
			request, audience = &messages.ExplainRoute{Topic: r.Topic, Zone: r.Zone}, named
		}
	}
	reply := backend.Query(request)
	if fleet, ok := reply.(*messages.Fleet); ok {
		addUnmapped(fleet, port.Addresses())
	}
	audience.Rewrite(reply)
	return reply
}

// topicTest returns a function that reports whether a topic may have a route.
func topicTest(backend Backend) func(topic string) bool {
	return func(topic string) bool {
		return !errors.Is(backend.Lookup(messages.GetRoute{Topic: topic}, &messages.Route{}, func(routing.Stamp) bool { return true }), messages.ErrNoTopic)
	}
}

func addUnmapped(fleet *messages.Fleet, book *addresses.Book) {
	groups := make([]messages.Group, len(fleet.Groups))
	for i, g := range fleet.Groups {
		groups[i] = g.Group
	}
	fleet.Unmapped = map[string][]string{}
	for _, audience := range book.Audiences() {
		fleet.Unmapped[audience.Name] = append([]string{}, audience.Unmapped(groups...)...)
	}
}
