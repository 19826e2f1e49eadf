// Package controller is the ControllerActor, which alone changes the controller's
// groups and knows which of their brokers are alive. The rules are in package election.
package controller

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type (
	applyEntry struct {
		kit.Task
		entry []byte
	}
	restore struct {
		kit.Task
		snapshot []byte
	}
	lead struct {
		kit.Internal
		leads bool
	}
	proposalFailed struct {
		kit.Internal
		proposal election.Proposal
		cause    string
	}
	noticeProgressed struct {
		kit.Internal
		notice   messages.RoleNotice
		progress messages.NoticeProgress
	}
	unregistered struct {
		kit.Internal
		master messages.Broker
	}
	inquired struct {
		kit.Internal
		master  election.Broker
		replies []*messages.Heard
	}
	// alarm comes at a time that the rules have asked for.
	alarm struct {
		kit.Internal
		group string
	}
)

type controllerActor struct {
	*Controller
	family  *kit.Family
	state   kit.Writer[election.View]
	timers  channel.Directory
	sampled *zap.Logger // It is for what a broker repeats each second.

	node       *election.Node
	calls      map[election.Ticket]*kit.Call
	lastTicket election.Ticket
}

// Add adds the ControllerActor to a family. seed is imported into a store that has
// never held a group.
func Add(
	family *kit.Family, routes kit.Reader[routing.View], settings kit.Reader[messages.Settings],
	channels *channel.Channels, seed []messages.SyncState,
) *Controller {
	state, view := kit.NewState(&election.View{})
	layout, _ := settings.Load().ControllerLayout() // The settings are valid.
	c := &Controller{
		view: view, routes: routes, settings: settings, layout: layout, channels: channels,
		life: family.Context(), startedAt: time.Now(),
	}
	a := &controllerActor{
		Controller: c, family: family, state: state, timers: channels.NewDirectory(),
		sampled: family.Log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, time.Minute, 3, 0)
		})),
		node: election.NewNode(seed, rand.Uint64()), calls: map[election.Ticket]*kit.Call{},
	}
	c.self = family.Add(string(messages.OwnerController), a, c.read)
	family.Listen(func(event kit.Event) {
		for _, change := range event.Described() {
			if change.Reason == messages.ReasonUnregistered && change.Broker.ID == messages.MasterID {
				c.self.Offer(&unregistered{master: *change.Broker})
			}
		}
	})
	return c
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
		b, _ := message.Lease.Broker.(leasedBroker) // It has come back to its owner.
		a.carryOut(ctx, a.node.Expire(b.Broker, a.env(message.Lease.Channel)))
	case *channel.Close:
		a.close(ctx, message.Ended)
	case *applyEntry:
		a.carryOut(ctx, a.node.Apply(message.entry, a.env(0)))
		message.Finish(a.node.Stuck())
	case *restore:
		a.carryOut(ctx, a.node.Lead(false, a.env(0)))
		err := a.node.Restore(message.snapshot)
		a.carryOut(ctx, election.Outcome{})
		message.Finish(err)
	case *lead:
		a.carryOut(ctx, a.node.Lead(message.leads, a.env(0)))
	case *proposalFailed:
		a.carryOut(ctx, a.node.Fail(message.proposal, message.cause, a.env(0)))
	case *noticeProgressed:
		a.carryOut(ctx, a.node.Told(message.notice, message.progress, a.env(0)))
	case *unregistered:
		a.carryOut(ctx, a.node.Unregistered(message.master, a.env(0)))
	case *inquired:
		a.carryOut(ctx, a.node.Inquired(message.master, message.replies, a.env(0)))
	case *alarm:
		a.carryOut(ctx, a.node.Wake(message.group, a.env(0)))
	}
}

func (a *controllerActor) env(from routing.Channel) election.Env {
	return election.Env{
		Settings: a.settings.Load(), Now: time.Now(), Channel: from, HasOtherNodes: len(a.layout.Nodes) > 1,
	}
}

func (a *controllerActor) registeredMaster(request messages.Request) messages.RegisteredMaster {
	switch r := request.(type) {
	case *messages.ControllerHeartbeat:
		return a.routes.Load().Master(r.Group)
	case *messages.RebuildGroup:
		return a.routes.Load().Master(r.Group)
	}
	return messages.RegisteredMaster{}
}

// close takes a connection's end for its brokers' death, except just after a pause. Brokers
// hang up on a node that does not answer, and their new connections may still be unread.
func (a *controllerActor) close(ctx actor.Context, ended *channel.Ended) {
	a.timers.Forget(ended.Channel)
	end := a.node.Doubt
	if ended.Evict && !a.channels.Recovering() {
		end = a.node.Disconnect
	}
	a.carryOut(ctx, end(a.env(ended.Channel)))
	ctx.Send(ended.PID, &channel.Retire{})
}

// carryOut publishes the state, and does what the outcome asks for.
func (a *controllerActor) carryOut(ctx actor.Context, outcome election.Outcome) {
	for _, w := range outcome.Warnings {
		a.sampled.Warn(w.Message, zap.String("group", w.Group), zap.String("cause", w.Detail))
	}
	publish := func() { a.state.Publish(a.node.Freeze()) }
	if event := a.eventOf(outcome); len(event) > 0 {
		a.family.PublishAndEmit(publish, event)
	} else {
		publish()
	}
	hooks := a.hooks.Load()
	for _, p := range outcome.Proposals {
		a.propose(hooks, p)
	}
	for _, answer := range outcome.Answers {
		a.send(hooks, answer)
	}
	for _, lease := range outcome.Leases {
		a.timers.Check(ctx, leasedBroker{lease.Broker, a.Controller}, lease.Channel)
	}
	for _, notice := range outcome.Notices {
		if hooks != nil {
			hooks.Notify(notice, func(progress messages.NoticeProgress) {
				a.self.Offer(&noticeProgressed{notice: notice, progress: progress})
			})
		}
	}
	for _, master := range outcome.Inquiries {
		result := &inquired{master: master}
		a.self.Go(func(ctx context.Context) { result.replies = a.askWhomOthersHear(ctx, master.Group) }, result)
	}
	for _, due := range outcome.Alarms {
		kit.After(ctx, time.Until(due.At), &alarm{group: due.Group})
	}
}

func (a *controllerActor) propose(hooks *Hooks, p election.Proposal) {
	fail := func(cause string) { a.self.Offer(&proposalFailed{proposal: p, cause: cause}) }
	if hooks == nil {
		fail("the controller's port has closed")
		return
	}
	hooks.Log.Propose(p.Data, time.Now().Add(peering.AnswerTime), func(_ uint64, err error) {
		if errors.Is(err, peering.ErrUnknown) {
			fail("no majority of the nodes has confirmed it")
		} else if err != nil {
			fail(err.Error())
		}
	})
}

// send treats an answer that was decided without an entry as a read, since it too can name a master.
func (a *controllerActor) send(hooks *Hooks, answer election.Answer) {
	call := a.calls[answer.Ticket]
	delete(a.calls, answer.Ticket)
	if !answer.IsRead || hooks == nil {
		call.Answer(answer.Reply)
		return
	}
	hooks.Log.Confirm(call.Since, func(isLeader bool) {
		if isLeader {
			call.Answer(answer.Reply)
		} else {
			call.Answer(election.NotLeader())
		}
	})
}
