package controller

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Hooks is what the controller asks of whatever runs Raft for it. None may block.
type Hooks struct {
	// Commit has Raft commit an entry, which then comes back through Apply. Otherwise
	// it calls failed, within a few seconds.
	Commit func(entry []byte, failed func(cause string))
	// Notify makes one attempt to reach a broker, and calls answered if that replies.
	Notify func(notice messages.RoleNotice, answered func())
	// Describe adds the leader and Raft's status.
	Describe func(*messages.ControllerStatus)
	// Unready returns why a node that is starting should not count as ready, or nil.
	Unready func() error
}

// Controller is the ControllerActor as Raft and readers see it. Call Join, Apply and
// Restore from one goroutine at a time.
type Controller struct {
	self     *kit.Ref
	view     kit.Reader[election.View]
	routes   kit.Reader[routing.View]
	settings kit.Reader[messages.Settings]
	layout   messages.ControllerLayout
	hooks    atomic.Pointer[Hooks]
}

// Join empties the controller's state, and has it use these hooks until Leave. It fails
// if it has some already, or if the controller is off, and so c is nil.
func (c *Controller) Join(ctx context.Context, hooks *Hooks) error {
	if c == nil {
		return kit.ControllerIsOff()
	}
	if !c.hooks.CompareAndSwap(nil, hooks) {
		return errors.New("the controller has a port already")
	}
	return c.Restore(ctx, nil)
}

// Leave undoes Join.
func (c *Controller) Leave() { c.hooks.Store(nil) }

// Apply returns once the next entry of the log has been applied. After an error, the
// state is no longer the log's.
func (c *Controller) Apply(ctx context.Context, entry []byte) error {
	return c.self.Do(ctx, &applyEntry{entry: entry})
}

// Snapshot returns the state that the entries so far have led to.
func (c *Controller) Snapshot() ([]byte, error) { return c.view.Load().Snapshot() }

// Restore replaces the state with a snapshot, or empties it if that is nil.
func (c *Controller) Restore(ctx context.Context, snapshot []byte) error {
	return c.self.Do(ctx, &restore{snapshot: snapshot})
}

// Lead says whether this node is the leader, and has been given the whole log.
func (c *Controller) Lead(ctx context.Context, leads bool) error {
	return c.self.Do(ctx, &lead{leads: leads})
}

// Ready implements [kit.ReadinessChecker].
func (c *Controller) Ready() error {
	if hooks := c.hooks.Load(); hooks != nil {
		return hooks.Unready()
	}
	return nil
}

func (c *Controller) answer(view *election.View, request messages.Request) messages.Reply {
	switch r := request.(type) {
	case *messages.GetControllerMeta:
		return &c.brief(view).ControllerMeta
	case *messages.GetControllerStatus:
		status := c.brief(view)
		if !r.Brief {
			view.Report(status, c.settings.Load())
		}
		return status
	}
	return view.Answer(request)
}

func (c *Controller) brief(view *election.View) *messages.ControllerStatus {
	status := &messages.ControllerStatus{Self: c.layout.Self.ID}
	status.Name, status.IsLeader, status.Nodes = c.layout.Name, view.Serves(), slices.Clone(c.layout.Nodes)
	if hooks := c.hooks.Load(); hooks != nil {
		hooks.Describe(status)
		if view.Stuck() != nil {
			status.Raft.Problem = view.Stuck().Error()
		}
	}
	return status
}

// leasedBroker is a broker as its ChannelActor knows it.
type leasedBroker struct {
	election.Broker
	controller *Controller
}

func (leasedBroker) Owner() messages.Owner          { return messages.OwnerController }
func (b leasedBroker) Lease() (routing.Lease, bool) { return b.controller.view.Load().Lease(b.Broker) }
