// Package controller is the ControllerActor, which alone changes the controller's
// groups and knows which of their brokers are alive. The rules are in package election.
package controller

import (
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Hooks is what the controller asks of its transport. None may block.
type Hooks struct {
	// Commit has Raft commit an entry, which then comes back through Apply. Otherwise
	// it calls failed, within a few seconds.
	Commit func(entry []byte, failed func(cause string))
	// Notify makes one attempt to tell a broker, and calls answered if that replies.
	Notify func(notice messages.RoleNotice, answered func())
	// Describe adds the leader and Raft's status.
	Describe func(*messages.ControllerStatus)
	// Unready returns why a node that is starting should not count as ready, or nil.
	Unready func() error
}

// Slot holds the Hooks, while there are any.
type Slot = atomic.Pointer[Hooks]

// What the transport sends.
type (
	// Apply brings the next entry of the log.
	Apply struct {
		kit.Task
		Entry []byte
	}
	// Restore brings a snapshot, or nil for an empty store.
	Restore struct {
		kit.Task
		Snapshot []byte
	}
	// Lead says whether this node leads, and has been given the whole log.
	Lead struct {
		kit.Task
		Leads bool
	}
	failed struct {
		kit.Internal
		proposal election.Proposal
		cause    string
	}
	told struct {
		kit.Internal
		notice messages.RoleNotice
	}
	wake struct {
		kit.Internal
		group string
	}
)

type controllerActor struct {
	family   *kit.Family
	self     *kit.Ref
	state    kit.Writer[election.View]
	reader   *Reader
	channels *channel.Channels
	timers   channel.Directory
	sampled  *zap.Logger // It is for what a broker repeats each second.

	node       *election.Node
	calls      map[election.Ticket]*kit.Call
	lastTicket election.Ticket
}

// Add adds the ControllerActor to a family. seed is imported into a store that has
// never held a group.
func Add(
	family *kit.Family, state kit.Writer[election.View], reader *Reader, channels *channel.Channels,
	seed []messages.SyncState,
) *kit.Ref {
	a := &controllerActor{
		family: family, state: state, reader: reader, channels: channels, timers: channels.NewDirectory(),
		sampled: family.Log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, time.Minute, 3, 0)
		})),
		node: election.NewNode(seed, rand.Uint64()), calls: map[election.Ticket]*kit.Call{},
	}
	a.self = family.Add(string(messages.OwnerController), a, reader.read)
	return a.self
}

func (a *controllerActor) Restart() {
	a.node.Rewind(a.state.Load())
	for _, c := range a.calls {
		c.Answer(kit.PanicReply())
	}
	clear(a.calls)
}

func (a *controllerActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *kit.Call:
		a.timers.Note(message)
		a.lastTicket++
		a.calls[a.lastTicket] = message
		env := a.env(message.Channel)
		env.Registered = a.registeredMaster(message.Request)
		a.carryOut(ctx, a.node.Submit(a.lastTicket, message.Request, env))
	case *channel.Evict:
		b, _ := message.Lease.Of.(holder) // It has come back to its owner.
		a.carryOut(ctx, a.node.Expire(b.Broker, a.env(message.Lease.Channel)))
	case *channel.Close:
		a.close(ctx, message.Ended)
	case *Apply:
		a.carryOut(ctx, a.node.Apply(message.Entry, a.env(0)))
		message.Finish(a.node.Stuck())
	case *Restore:
		a.carryOut(ctx, a.node.Lead(false, a.env(0)))
		err := a.node.Restore(message.Snapshot)
		a.carryOut(ctx, election.Outcome{})
		message.Finish(err)
	case *Lead:
		a.carryOut(ctx, a.node.Lead(message.Leads, a.env(0)))
		message.Finish(nil)
	case *failed:
		a.carryOut(ctx, a.node.Fail(message.proposal, message.cause, a.env(0)))
	case *told:
		a.carryOut(ctx, a.node.Told(message.notice, a.env(0)))
	case *wake:
		a.carryOut(ctx, a.node.Wake(message.group, a.env(0)))
	}
}

func (a *controllerActor) env(from routing.Channel) election.Env {
	return election.Env{Settings: a.reader.settings.Load(), Now: time.Now(), Channel: from}
}

func (a *controllerActor) registeredMaster(request messages.Request) messages.RegisteredMaster {
	switch r := request.(type) {
	case *messages.ControllerHeartbeat:
		return a.reader.routes.Load().Master(r.Group)
	case *messages.RebuildGroup:
		return a.reader.routes.Load().Master(r.Group)
	}
	return messages.RegisteredMaster{}
}

// close takes a connection's end for its brokers' death, except just after a pause. Brokers
// hang up on a node that does not answer, and their new connections may still be unread.
func (a *controllerActor) close(ctx actor.Context, ended *channel.Ended) {
	a.timers.Forget(ended.Channel)
	if ended.Evict && !a.channels.Recovering() {
		a.carryOut(ctx, a.node.Disconnect(a.env(ended.Channel)))
	} else {
		a.carryOut(ctx, a.node.Doubt(a.env(ended.Channel)))
	}
	ctx.Send(ended.PID, &channel.Retire{})
}

// carryOut publishes the state, and does what the outcome asks for.
func (a *controllerActor) carryOut(ctx actor.Context, outcome election.Outcome) {
	for _, w := range outcome.Warnings {
		a.sampled.Warn(w.Message, zap.String("group", w.Group), zap.String("cause", w.Detail))
	}
	publish := func() { a.state.Publish(a.node.Freeze()) }
	if event := a.eventOf(outcome); len(event.Changes) > 0 {
		a.family.PublishAndEmit(publish, event)
	} else {
		publish()
	}
	hooks := a.reader.hooks.Load()
	for _, p := range outcome.Proposals {
		fail := func(cause string) { a.self.Send(&failed{proposal: p, cause: cause}) }
		if hooks == nil {
			fail("the controller's port has closed")
		} else {
			hooks.Commit(p.Data, fail)
		}
	}
	for _, answer := range outcome.Answers {
		c := a.calls[answer.Ticket]
		delete(a.calls, answer.Ticket)
		c.Answer(answer.Reply)
	}
	for _, lease := range outcome.Leases {
		a.timers.Check(ctx, holder{lease.Broker, a.reader}, lease.Channel)
	}
	for _, notice := range outcome.Notices {
		if hooks != nil {
			hooks.Notify(notice, func() { a.self.Send(&told{notice: notice}) })
		}
	}
	for _, alarm := range outcome.Alarms {
		kit.After(ctx, time.Until(alarm.At), &wake{group: alarm.Group})
	}
}
