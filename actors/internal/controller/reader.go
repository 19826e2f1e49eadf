package controller

import (
	"slices"

	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Reader answers questions from the controller's published state, on any goroutine.
type Reader struct {
	view     kit.Reader[election.View]
	routes   kit.Reader[routing.View]
	settings kit.Reader[messages.Settings]
	layout   messages.ControllerLayout
	hooks    Slot
}

// NewReader needs valid settings.
func NewReader(view kit.Reader[election.View], routes kit.Reader[routing.View], settings kit.Reader[messages.Settings]) *Reader {
	layout, _ := settings.Load().ControllerLayout()
	return &Reader{view: view, routes: routes, settings: settings, layout: layout}
}

// Hooks returns the place for a transport's.
func (r *Reader) Hooks() *Slot { return &r.hooks }

// Unready passes the hook of that name on.
func (r *Reader) Unready() error {
	if hooks := r.hooks.Load(); hooks != nil {
		return hooks.Unready()
	}
	return nil
}

// Snapshot returns what the entries that have been applied have come to.
func (r *Reader) Snapshot() ([]byte, error) { return r.view.Load().Snapshot() }

func (r *Reader) read(request messages.Request) kit.Work {
	view := r.view.Load()
	return func() messages.Reply {
		switch request := request.(type) {
		case *messages.GetControllerMeta:
			return &r.brief(view).ControllerMeta
		case *messages.GetControllerStatus:
			status := r.brief(view)
			if !request.Brief {
				view.Report(status, r.settings.Load())
			}
			return status
		}
		return view.Answer(request)
	}
}

func (r *Reader) brief(view *election.View) *messages.ControllerStatus {
	status := &messages.ControllerStatus{Self: r.layout.Self.ID}
	status.Name, status.IsLeader, status.Nodes = r.layout.Name, view.Serves(), slices.Clone(r.layout.Nodes)
	if hooks := r.hooks.Load(); hooks != nil {
		hooks.Describe(status)
		if view.Stuck() != nil {
			status.Raft.Problem = view.Stuck().Error()
		}
	}
	return status
}

// holder is a broker as its ChannelActor knows it.
type holder struct {
	election.Broker
	reader *Reader
}

func (holder) Owner() messages.Owner          { return messages.OwnerController }
func (h holder) Lease() (routing.Lease, bool) { return h.reader.view.Load().Lease(h.Broker) }
