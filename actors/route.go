package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type (
	// evict asks to remove a broker whose lease has run out. It is declined if
	// a heartbeat has come since.
	evict struct {
		internal
		lease routing.LeaseRef
	}
	// evictChannel asks to remove the brokers of a closed connection.
	evictChannel struct {
		internal
		channel routing.Channel
	}
	// sweep asks to drop a group's restored queues that nobody has declared.
	sweep struct {
		internal
		group string
	}
)

// routeActor alone changes the routing tables. The rules are in package routing.
type routeActor struct {
	*core
	tables *routing.Tables
}

func newRouteActor(c *core) *routeActor {
	a := &routeActor{core: c}
	a.restart()
	return a
}

func (a *routeActor) restart() { a.tables = a.routes.Load().Thaw() }

func (a *routeActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *call:
		message.answer(a.handle(ctx, message))
	case *evict:
		outcome := a.tables.Expire(message.lease.Broker, a.env(message.lease.Channel))
		a.commit(ctx, outcome)
		if len(outcome.Departed) > 0 {
			ctx.Send(a.supervisor, &timedOut{channel: message.lease.Channel})
		}
	case *evictChannel:
		a.commit(ctx, a.tables.Disconnect(a.env(message.channel)))
	case *sweep:
		if dropped := a.tables.Sweep(message.group, time.Now()); dropped > 0 {
			a.log.Info("dropped restored topics that the master no longer has", zap.String("group", message.group), zap.Int("topics", dropped))
		}
		a.commit(ctx, routing.Outcome{})
	}
}

func (a *routeActor) env(channel routing.Channel) routing.Env {
	env := a.readEnv()
	env.Now, env.Channel = time.Now(), channel
	return env
}

func (a *routeActor) handle(ctx actor.Context, c *call) messages.Reply {
	if kindOf(c.request) == routeRead {
		return a.query(c.request)
	}
	env := a.env(c.channel())
	if err := checkRouteWrite(c.request, env.Settings); err != nil {
		return err
	}
	outcome := a.tables.Apply(c.request, env)
	a.logRequest(c, outcome)
	if r, ok := c.request.(*messages.RegisterBroker); ok && !outcome.SweepAt.IsZero() {
		a.sendAfter(time.Until(outcome.SweepAt), ctx.Self(), &sweep{group: r.Group})
	}
	a.commit(ctx, outcome)
	return outcome.Reply
}

// commit publishes the tables and acts on the outcome. Whatever might panic,
// the host's logger included, comes first, so that a change is whole or absent.
func (a *routeActor) commit(ctx actor.Context, outcome routing.Outcome) {
	a.logMembership(outcome)
	view := a.tables.Freeze()
	previous := a.routes.Swap(view)

	for _, departure := range outcome.Departed {
		a.meters.countDeparture(departure.Reason)
	}
	if view.Revision() != previous.Revision() {
		a.announce(&routesChanged{view: view, departed: outcome.Departed})
	}
	for _, lease := range outcome.Leases {
		ctx.Send(a.supervisor, &checkLease{lease: lease})
	}
	for _, n := range outcome.Notices {
		ctx.Send(a.supervisor, &notice{Notice: n})
	}
}

func (a *routeActor) logMembership(outcome routing.Outcome) {
	for _, departure := range outcome.Departed {
		level := zap.InfoLevel
		if departure.Reason == messages.ReasonTimeout {
			level = zap.WarnLevel
		}
		a.log.Log(level, "broker left", append(brokerFields(departure.Broker), zap.String("reason", string(departure.Reason)))...)
	}
	for _, broker := range outcome.Joined {
		a.log.Info("broker joined", brokerFields(broker)...)
	}
}

func brokerFields(b messages.Broker) []zap.Field {
	return []zap.Field{zap.String("cluster", b.Cluster), zap.String("group", b.Group), zap.Int64("id", b.ID), zap.String("addr", b.Addr)}
}

func (a *routeActor) logRequest(c *call, outcome routing.Outcome) {
	switch r := c.request.(type) {
	case *messages.RegisterBroker:
		if outcome.FormerCluster != "" {
			a.log.Warn("group moved to another cluster; check its brokers' brokerClusterName",
				zap.String("group", r.Group), zap.String("from", outcome.FormerCluster), zap.String("to", r.Cluster))
		}
	case *messages.RegisterTopic:
		a.log.Info("register topic", zap.String("topic", r.Topic), c.callerField())
	case *messages.DeleteTopic:
		a.log.Info("delete topic", zap.String("topic", r.Topic), zap.String("cluster", r.Cluster), c.callerField())
	case *messages.WipeWritePerm:
		a.log.Info("wipe write permission", zap.String("group", r.Group), c.callerField())
	case *messages.AddWritePerm:
		a.log.Info("add write permission", zap.String("group", r.Group), c.callerField())
	}
}
