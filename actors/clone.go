package actors

import (
	"maps"
	"reflect"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// cloned returns a request that shares no memory with the caller's.
func cloned(request messages.Request) messages.Request {
	original := reflect.ValueOf(request)
	if original.IsNil() {
		return request
	}
	shallow := reflect.New(original.Type().Elem())
	shallow.Elem().Set(original.Elem())
	request, _ = reflect.TypeAssert[messages.Request](shallow)

	switch r := request.(type) {
	case *messages.RegisterBroker:
		r.Topics, r.FilterServers, r.Mappings = slices.Clone(r.Topics), slices.Clone(r.FilterServers), slices.Clone(r.Mappings)
		for i := range r.Mappings {
			r.Mappings[i].Queues = slices.Clone(r.Mappings[i].Queues)
		}
	case *messages.RegisterTopic:
		r.Queues = slices.Clone(r.Queues)
	case *messages.UpdateSettings:
		r.Changes = maps.Clone(r.Changes)
	case *messages.Watch:
		r.Topics = slices.Clone(r.Topics)
	}
	return request
}
