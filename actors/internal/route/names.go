package route

import (
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// checkNames refuses a write that has a name beyond maxNameBytes. A command needs a case here only
// if it has further names beside its subject, or for a better error.
func checkNames(request messages.Request, settings *messages.Settings) *messages.Error {
	names := kit.NameCheck{Limit: settings.MaxNameBytes}
	switch r := request.(type) {
	case *messages.RegisterBroker:
		if r.Timeout < 0 {
			return messages.ErrFailed.With("the timeout is negative")
		}
		checkRegistration(r, &names)
	case *messages.RegisterTopic:
		names.Fits("topic", r.Topic)
	case *messages.DeleteTopic:
		names.Fits("topic", r.Topic)
		names.Fits("clusterName", r.Cluster)
	case *messages.WipeWritePerm:
		names.Fits("brokerName", r.Group)
	case *messages.AddWritePerm:
		names.Fits("brokerName", r.Group)
	default:
		if change, isCommand := messages.ChangeOf(request, nil); isCommand {
			names.Fits("the name", change.Subject)
		}
	}
	return names.Err
}

func checkRegistration(r *messages.RegisterBroker, names *kit.NameCheck) {
	names.Required("clusterName", r.Cluster)
	names.Required("brokerName", r.Group)
	names.Required("brokerAddr", r.Addr)
	names.Fits("haServerAddr", r.HAAddr)
	names.Fits("the zone", r.Zone)
	for _, topic := range r.Topics {
		names.Fits("a topic's name", topic.Name)
	}
	for _, mapping := range r.Mappings {
		names.Fits("a mapping's topic", mapping.Topic)
		names.Fits("a mapping's bname", mapping.Group)
		names.Fits("a mapping's scope", mapping.Scope)
	}
	for _, addr := range r.FilterServers {
		names.Fits("a filter server's address", addr)
	}
}
