package route

import (
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Reader answers questions about routes from published state, on any goroutine.
type Reader struct {
	routes   owner.Reader[routing.View]
	config   owner.Reader[kv.View]
	settings owner.Reader[messages.Settings]
	stopping func() bool
	started  time.Time
	isCold   bool // It started with no routes.
}

// NewReader returns the Reader of a server that is starting now.
func NewReader(family *owner.Family, routes owner.Reader[routing.View], config owner.Reader[kv.View], settings owner.Reader[messages.Settings]) *Reader {
	return &Reader{routes, config, settings, family.Stopping, time.Now(), routes.Load().TopicCount() == 0}
}

// View returns the tables as of the last acknowledged change.
func (r *Reader) View() *routing.View { return r.routes.Load() }

// RefuseLookups returns nil if lookups are being answered.
func (r *Reader) RefuseLookups() *messages.Error {
	if r.stopping() {
		return owner.StoppedReply()
	}
	if s := r.settings.Load(); s.NeedWaitForService && r.isCold && time.Since(r.started) < time.Duration(s.WaitSecondsForService)*time.Second {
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

func (r *Reader) read(request messages.Request) owner.Work {
	if _, isLookup := request.(*messages.GetRoute); isLookup {
		if refusal := r.RefuseLookups(); refusal != nil {
			return func() messages.Reply { return refusal }
		}
	}
	view, env := r.routes.Load(), r.env()
	return func() messages.Reply { return view.Answer(request, env) }
}

func (r *Reader) env() routing.Env {
	return routing.Env{Settings: r.settings.Load(), OrderConfs: r.config.Load().OrderConfs()}
}
