package route

import (
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// The removals that a server remembers take at most about this much memory.
const maxRemovalBytes, bytesPerRemoval = 1 << 20, 32

// removals is what a server has been told to remove while it may not have heard from every broker.
// Its tables cannot show that, since they may never have had the topic or the broker.
type removals struct {
	messages.Removals
	bytes int
}

// noteRemoval must be called before the request is answered. The lists grow in place, beyond the
// end that any reader sees.
func (a *routeActor) noteRemoval(request messages.Request, settings *messages.Settings) {
	if time.Since(a.started) >= warmUp(settings) {
		return
	}
	next := *a.removed.Load()
	switch r := request.(type) {
	case *messages.DeleteTopic:
		next.Topics = append(next.Topics, messages.RemovedTopic{Topic: r.Topic, Cluster: r.Cluster})
		next.bytes += bytesPerRemoval + len(r.Topic) + len(r.Cluster)
	case *messages.UnregisterBroker:
		next.Brokers = append(next.Brokers, r.Addr)
		next.bytes += bytesPerRemoval + len(r.Addr)
	default:
		return
	}
	if next.bytes <= maxRemovalBytes {
		a.removed.Publish(new(next))
	}
}

func (r *Reader) statusFor(request *messages.GetStatus) *messages.Status {
	status := r.status()
	if !request.WithRemovals || status.Settled {
		return status
	}
	known := r.removals.Load()
	status.Removals = &messages.Removals{Topics: slices.Clone(known.Topics), Brokers: slices.Clone(known.Brokers)}
	if drained := r.config.Load().Drained(); drained != nil {
		status.Removals.Drained = slices.Sorted(maps.Keys(*drained))
	}
	return status
}
