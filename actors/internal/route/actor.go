// Package route is the RouteActor, which alone changes the routing tables.
// The rules are in package routing.
package route

import (
	"crypto/rand"
	"maps"
	"runtime"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/internal/audit"
	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/kv"
	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// The RouteActor copies up to so many ordered topics itself, in microseconds.
	maxCopiedOrderConfs = 1000

	sweepInterval = time.Second
	// A sweep that comes later than this shows that the server has stood still, so that
	// registrations may be waiting unread.
	longestSweepDelay = 10 * time.Second
)

type (
	// disconnectRest goes on with a Close that had many brokers.
	disconnectRest struct {
		*channel.Ended
		brokers []routing.BrokerKey
	}
	// Heard brings the latest snapshot of a peer's tables.
	Heard struct {
		kit.Task
		Peer     string
		Snapshot routing.PeerSnapshot
	}
	// PeerLost says that a peer no longer sends snapshots.
	PeerLost struct {
		kit.Task
		Peer string
	}
	// sweep asks to drop the queues that nobody declares.
	sweep struct{ kit.Internal }
)

type routeActor struct {
	state kit.Writer[routing.View]
	*Reader
	timers channel.Directory

	tables   *routing.Tables
	removed  kit.Writer[removals]
	sweepDue time.Time // It is zero unless a sweep is on its way.

	noteRefusal NoteRefusal
}

// NoteRefusal is told of each registration that is turned away. It must not block.
type NoteRefusal func(kind messages.ProblemKind, addr, cause string)

// Add adds the RouteActor to a family.
func Add(
	family *kit.Family, restored *routing.View, config kit.Reader[kv.View], settings kit.Reader[messages.Settings],
	trail kit.Reader[audit.View], peers *peering.Slot, timers channel.Directory, noteRefusal NoteRefusal,
) *Reader {
	state, routes := kit.NewState(restored)
	r := &Reader{
		family: family, Routes: routes, config: config, settings: settings, trail: trail, peers: peers,
		started: time.Now(), instance: rand.Text(),
	}
	r.awaitsPeers.Store(settings.Load().Peers != "")
	owner := &routeActor{state: state, Reader: r, timers: timers, tables: restored.Thaw(), noteRefusal: noteRefusal}
	owner.removed, r.removals = kit.NewState(&removals{})
	family.Add(string(messages.OwnerRoutes), owner, r.read)
	return r
}

// Restart goes back to the published tables, after a panic.
func (a *routeActor) Restart() { a.tables = a.state.Load().Thaw() }

func (a *routeActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		a.timeLeases(ctx, 0) // Restored brokers have no connection yet.
	case *kit.Call:
		a.write(ctx, message)
	case *channel.Evict:
		b, _ := message.Lease.Broker.(leasedBroker) // It has come back to its owner.
		a.commit(ctx, nil, a.tables.Expire(b.BrokerKey, a.env(message.Lease.Channel)))
	case *channel.Close:
		a.timers.Forget(message.Channel)
		if message.Evict {
			a.disconnect(ctx, message.Ended, a.tables.BrokersOn(message.Channel))
		} else {
			a.timeLeases(ctx, message.Channel)
			ctx.Send(message.PID, &channel.Retire{})
		}
	case *disconnectRest:
		a.disconnect(ctx, message.Ended, message.brokers)
	case *Heard:
		a.commit(ctx, nil, a.tables.Hear(message.Peer, message.Snapshot, a.env(0)))
		message.Finish(nil)
	case *PeerLost:
		a.commit(ctx, nil, a.tables.LosePeer(message.Peer, a.env(0)))
		message.Finish(nil)
	case *sweep:
		a.sweep(ctx)
	}
}

func (a *routeActor) sweep(ctx actor.Context) {
	env := a.env(0)
	if env.Now.Sub(a.sweepDue) > longestSweepDelay {
		a.tables.RestartWaits(env.Now)
	}
	a.sweepDue = time.Time{}
	outcome := a.tables.Sweep(env)
	for group, topics := range outcome.Dropped {
		a.family.Log.Info("dropped topics that the master no longer declares",
			zap.String("group", group), zap.Int("topics", topics))
	}
	a.commit(ctx, nil, outcome)
}

// disconnect removes a few brokers at a time, so that heartbeats can pass.
func (a *routeActor) disconnect(ctx actor.Context, ended *channel.Ended, brokers []routing.BrokerKey) {
	const atOnce = 16
	count := min(len(brokers), atOnce)
	a.commit(ctx, nil, a.tables.DisconnectSome(brokers[:count], a.env(ended.Channel)))
	if count < len(brokers) {
		ctx.Send(ctx.Self(), &disconnectRest{ended, brokers[count:]})
	} else {
		ctx.Send(ended.PID, &channel.Retire{})
	}
	runtime.Gosched() // A rack closes at once, and heartbeats need a processor to get here.
}

func (a *routeActor) env(from routing.Channel) routing.Env {
	return routing.Env{Settings: a.settings.Load(), Now: time.Now(), Channel: from}
}

func (a *routeActor) write(ctx actor.Context, c *kit.Call) {
	a.timers.Note(c)
	env := a.env(c.Channel)
	if refusal := checkNames(c.Request, env.Settings); refusal != nil {
		if r, ok := c.Request.(*messages.RegisterBroker); ok {
			heartbeat := &messages.Heartbeat{Cluster: r.Cluster, Addr: r.Addr, ForRefusal: true}
			a.commit(ctx, nil, a.tables.Apply(heartbeat, env))
			a.noteRefusal(messages.ProblemRefused, r.Addr, refusal.Error())
		}
		c.Answer(refusal)
		return
	}
	// The rules copy the ordered topics' table into a registration's reply.
	// If it is long they get an empty one, and the copy is made elsewhere.
	orderConfs := a.config.Load().OrderConfs()
	isLong := len(orderConfs) > maxCopiedOrderConfs
	env.OrderConfs = orderConfs
	if isLong {
		env.OrderConfs = map[string]string{}
	}
	a.noteRemoval(c.Request, env.Settings)
	outcome := a.tables.Apply(c.Request, env)
	if r, ok := c.Request.(*messages.RegisterBroker); ok {
		a.logRegistration(r, outcome)
	}
	a.commit(ctx, c, outcome)

	if reply, ok := outcome.Reply.(*messages.Registered); ok && isLong && reply.OrderConfs != nil {
		c.AnswerLong(func() messages.Reply {
			reply.OrderConfs = maps.Clone(orderConfs)
			return reply
		})
	} else {
		c.Answer(outcome.Reply)
	}
}

// commit publishes the tables, and does what the outcome asks for. The call is nil if no
// caller has asked for the change.
func (a *routeActor) commit(ctx actor.Context, c *kit.Call, outcome routing.Outcome) {
	a.logReturns(outcome)
	before, after := a.state.Load(), a.tables.Freeze()
	if after.Revision() == before.Revision() { // At most a lease has moved.
		a.state.Publish(after)
	} else {
		a.family.PublishAndEmit(func() { a.state.Publish(after) }, eventOf(c, outcome, before, after))
	}
	for _, lease := range outcome.Leases {
		a.timers.Check(ctx, leasedBroker{lease.Broker, a.Reader}, lease.Channel)
	}
	for _, notice := range outcome.Notices {
		a.timers.Send(ctx, notice.Channel, &channel.Notice{Message: notice.Message})
	}
	if outcome.NeedsSweep && a.sweepDue.IsZero() {
		a.sweepDue = time.Now().Add(sweepInterval)
		kit.After(ctx, sweepInterval, &sweep{})
	}
}

func (a *routeActor) timeLeases(ctx actor.Context, on routing.Channel) {
	for _, broker := range a.tables.BrokersOn(on) {
		a.timers.Check(ctx, leasedBroker{broker, a.Reader}, on)
	}
}
