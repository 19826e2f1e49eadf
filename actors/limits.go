package actors

import (
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
)

// nameCheck remembers the first name that may not be stored.
type nameCheck struct {
	limit int
	err   *messages.Error
}

func (n *nameCheck) fits(what, name string) {
	if len(name) > n.limit && n.err == nil {
		n.err = messages.ErrFailed.With(fmt.Sprintf("%s has %d bytes, more than maxNameBytes (%d)", what, len(name), n.limit))
	}
}

func (n *nameCheck) required(what, name string) {
	if name == "" && n.err == nil {
		n.err = messages.ErrFailed.With(what + " is empty")
	}
	n.fits(what, name)
}

func checkRouteWrite(request messages.Request, settings *messages.Settings) *messages.Error {
	names := nameCheck{limit: settings.MaxNameBytes}
	switch r := request.(type) {
	case *messages.RegisterBroker:
		if r.Timeout < 0 {
			return messages.ErrFailed.With("the timeout is negative")
		}
		names.required("clusterName", r.Cluster)
		names.required("brokerName", r.Group)
		names.required("brokerAddr", r.Addr)
		names.fits("haServerAddr", r.HAAddr)
		names.fits("the zone", r.Zone)
		for _, topic := range r.Topics {
			names.fits("a topic's name", topic.Name)
		}
		for _, mapping := range r.Mappings {
			names.fits("a mapping's topic", mapping.Topic)
			names.fits("a mapping's bname", mapping.Group)
			names.fits("a mapping's scope", mapping.Scope)
		}
		for _, addr := range r.FilterServers {
			names.fits("a filter server's address", addr)
		}
	case *messages.RegisterTopic:
		names.fits("topic", r.Topic)
	case *messages.DeleteTopic:
		names.fits("topic", r.Topic)
		names.fits("clusterName", r.Cluster)
	case *messages.WipeWritePerm:
		names.fits("brokerName", r.Group)
	case *messages.AddWritePerm:
		names.fits("brokerName", r.Group)
	}
	return names.err
}

// checkPut lets a store that is over its limit, as after an import, shrink.
func checkPut(r *messages.PutKV, size, growth int, settings *messages.Settings) *messages.Error {
	names := nameCheck{limit: settings.MaxNameBytes}
	names.fits("namespace", r.Namespace)
	names.fits("key", r.Key)
	switch {
	case names.err != nil:
		return names.err
	case len(r.Value) > settings.MaxKVValueBytes:
		return messages.ErrFailed.With(fmt.Sprintf("value has %d bytes, more than maxKvValueBytes (%d)", len(r.Value), settings.MaxKVValueBytes))
	case growth > 0 && size+growth > settings.MaxKVBytes:
		return messages.ErrFailed.With(fmt.Sprintf("KV would have %d bytes, more than maxKvBytes (%d)", size+growth, settings.MaxKVBytes))
	}
	return nil
}
