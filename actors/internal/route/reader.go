package route

import (
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Reader answers questions about routes from published state, on any goroutine.
type Reader struct {
	// Routes has the tables as of the last acknowledged change.
	Routes   kit.Reader[routing.View]
	config   kit.Reader[kv.View]
	settings kit.Reader[messages.Settings]
	trail    kit.Reader[audit.View]
	removals kit.Reader[removals]
	peers    *peering.Slot
	family   *kit.Family
	started  time.Time
	instance string

	isWarm      atomic.Bool
	awaitsPeers atomic.Bool
}

// RefuseLookups returns nil if lookups are being answered.
func (r *Reader) RefuseLookups() *messages.Error {
	if r.family.Stopping() {
		return kit.StoppedReply()
	}
	return r.refuseWhileStarting()
}

func (r *Reader) refuseWhileStarting() *messages.Error {
	if r.settings.Load().NeedWaitForService && r.IsCold() || r.isFilling() {
		return messages.ErrFailed.With("name server not ready")
	}
	return nil
}

// Lookup is [routing.View.Route] with an error. It goes on answering during a stop, so that
// the clients of a port that is about to close get their routes.
func (r *Reader) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	if refusal := r.refuseWhileStarting(); refusal != nil {
		return refusal
	}
	if !r.Routes.Load().Route(request, r.env(), out, isKnown) {
		return messages.ErrNoTopic
	}
	return nil
}

// HasRoute reports whether a lookup would find the topic.
func (r *Reader) HasRoute(topic string) bool {
	skipDetails := func(routing.Stamp) bool { return true }
	return r.Routes.Load().Route(messages.GetRoute{Topic: topic}, r.env(), &messages.Route{}, skipDetails)
}

func (r *Reader) read(request messages.Request) kit.Work {
	switch request := request.(type) {
	case *messages.GetStatus:
		return func() messages.Reply { return r.statusFor(request) }
	case *messages.GetFleet:
		return func() messages.Reply { return r.fleet() }
	case *messages.ExplainGroup:
		return func() messages.Reply { return r.explainGroup(request.Group) }
	case *messages.GetRoute, *messages.ExplainRoute:
		if refusal := r.RefuseLookups(); refusal != nil {
			return func() messages.Reply { return refusal }
		}
	}
	view, env := r.Routes.Load(), r.env()
	return func() messages.Reply { return view.Answer(request, env) }
}

func (r *Reader) env() routing.Env {
	config := r.config.Load()
	return routing.Env{Settings: r.settings.Load(), OrderConfs: config.OrderConfs(), Drained: config.Drained()}
}

// leasedBroker is a broker as its ChannelActor knows it.
type leasedBroker struct {
	routing.BrokerKey
	reader *Reader
}

func (leasedBroker) Owner() messages.Owner          { return messages.OwnerRoutes }
func (b leasedBroker) Lease() (routing.Lease, bool) { return b.reader.Routes.Load().Lease(b.BrokerKey) }
