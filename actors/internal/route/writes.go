package route

import (
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// logLine is what the log says of an operator's change. Most writes have none.
type logLine struct {
	message string
	fields  []zap.Field
}

func line(message string, fields ...zap.Field) logLine { return logLine{message, fields} }

// admit checks a write against the limits, and returns its line for the log. A
// write that is not listed here is refused, so none can escape either.
func admit(request messages.Request, settings *messages.Settings) (logged logLine, refusal *messages.Error) {
	names := kit.NameCheck{Limit: settings.MaxNameBytes}
	switch r := request.(type) {
	case *messages.UnregisterBroker, *messages.Heartbeat, *messages.QueryDataVersion: // They store no name.
	case *messages.RegisterBroker:
		if r.Timeout < 0 {
			return logged, messages.ErrFailed.With("the timeout is negative")
		}
		checkRegistration(r, &names)
	case *messages.RegisterTopic:
		names.Fits("topic", r.Topic)
		logged = line("register topic", zap.String("topic", r.Topic))
	case *messages.DeleteTopic:
		names.Fits("topic", r.Topic)
		names.Fits("clusterName", r.Cluster)
		logged = line("delete topic", zap.String("topic", r.Topic), zap.String("cluster", r.Cluster))
	case *messages.WipeWritePerm:
		names.Fits("brokerName", r.Group)
		logged = line("wipe write permission", zap.String("group", r.Group))
	case *messages.AddWritePerm:
		names.Fits("brokerName", r.Group)
		logged = line("add write permission", zap.String("group", r.Group))
	default:
		return logged, kit.Unhandled(request)
	}
	return logged, names.Err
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
