package route

import (
	"crypto/rand"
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
	routes   kit.Reader[routing.View]
	config   kit.Reader[kv.View]
	settings kit.Reader[messages.Settings]
	trail    kit.Reader[audit.View]
	peers    *peering.Slot
	stopping func() bool
	started  time.Time
	instance string

	isWarm      atomic.Bool // It has got routes from a snapshot or a peer.
	awaitsPeers atomic.Bool
}

// NewReader returns the Reader of a server that is starting now.
func NewReader(
	family *kit.Family, routes kit.Reader[routing.View], config kit.Reader[kv.View], settings kit.Reader[messages.Settings],
	trail kit.Reader[audit.View], peers *peering.Slot,
) *Reader {
	r := &Reader{routes: routes, config: config, settings: settings, trail: trail, peers: peers, stopping: family.Stopping, started: time.Now(), instance: rand.Text()}
	r.isWarm.Store(routes.Load().TopicCount() > 0)
	r.awaitsPeers.Store(settings.Load().Peers != "")
	return r
}

// View returns the tables as of the last acknowledged change.
func (r *Reader) View() *routing.View { return r.routes.Load() }

// RefuseLookups returns nil if lookups are being answered.
func (r *Reader) RefuseLookups() *messages.Error {
	if r.stopping() {
		return kit.StoppedReply()
	}
	if s := r.settings.Load(); s.NeedWaitForService && r.isCold(s) || r.isFilling() {
		return messages.ErrFailed.With("name server not ready")
	}
	return nil
}

// Lookup is [routing.View.Route] with an error.
func (r *Reader) Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error {
	if refusal := r.RefuseLookups(); refusal != nil {
		return refusal
	}
	if !r.routes.Load().Route(request, r.env(), out, isKnown) {
		return messages.ErrNoTopic
	}
	return nil
}

// HasRoute reports whether a lookup would find the topic.
func (r *Reader) HasRoute(topic string) bool {
	skipDetails := func(routing.Stamp) bool { return true }
	return r.routes.Load().Route(messages.GetRoute{Topic: topic}, r.env(), &messages.Route{}, skipDetails)
}

func (r *Reader) read(request messages.Request) kit.Work {
	switch request.(type) {
	case *messages.GetStatus:
		return func() messages.Reply { return r.status() }
	case *messages.GetFleet:
		return func() messages.Reply { return r.fleet() }
	case *messages.GetRoute, *messages.ExplainRoute:
		if refusal := r.RefuseLookups(); refusal != nil {
			return func() messages.Reply { return refusal }
		}
	}
	view, env := r.routes.Load(), r.env()
	return func() messages.Reply { return view.Answer(request, env) }
}

func (r *Reader) env() routing.Env {
	config := r.config.Load()
	return routing.Env{Settings: r.settings.Load(), OrderConfs: config.OrderConfs(), Drained: config.Drained()}
}

// holder is a broker as its ChannelActor knows it.
type holder struct {
	routing.BrokerKey
	reader *Reader
}

func (holder) Owner() messages.Owner          { return messages.OwnerRoutes }
func (h holder) Lease() (routing.Lease, bool) { return h.reader.View().Lease(h.BrokerKey) }
