package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// socketless is the channel of brokers that have no session: restored ones,
// and those registered by a method call or a future. Its ChannelActor also
// times the brokers that a detached session leaves behind.
const socketless routing.Channel = 0

type (
	tick struct{ internal }
	// checkLease makes a ChannelActor look at a lease again and time it.
	checkLease struct {
		internal
		lease routing.LeaseRef
	}
	// idleTimeout reports that a lease has run out.
	idleTimeout struct {
		internal
		lease routing.LeaseRef
	}
	// timedOut reports that a channel has lost a broker to a timeout.
	timedOut struct {
		internal
		channel routing.Channel
	}
	// sessionEnded comes from a session, and passes through its ChannelActor so
	// that it cannot overtake a registration.
	sessionEnded struct {
		internal
		channel routing.Channel
		evict   bool
	}
	// channelClosed is a sessionEnded that has passed through.
	channelClosed struct {
		*sessionEnded
		pid *actor.PID
	}
	// shutDown asks the Supervisor to stop itself.
	shutDown struct{ internal }
	// notice carries a routing.Notice to the broker's session.
	notice struct {
		internal
		routing.Notice
	}
)

// supervisor is the parent of the other actors and the server's front door. It
// passes requests to their owners and turns timeouts and closes into evictions.
type supervisor struct {
	*core
	ready    chan struct{}
	channels map[routing.Channel]channelRef
	guests   map[string]guest // By PID.
	ending   map[string]bool  // The ChannelActors that have been told to stop, by id.
}

type channelRef struct {
	pid     *actor.PID
	session *session
}

func newSupervisor(c *core) *supervisor {
	return &supervisor{
		core: c, ready: make(chan struct{}),
		channels: map[routing.Channel]channelRef{}, guests: map[string]guest{}, ending: map[string]bool{},
	}
}

// lifecycle is middleware, so that a stop completes whatever else panics.
func (s *supervisor) lifecycle(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		switch envelope.Message.(type) {
		case *actor.Stopping:
			s.stopping.Store(true)
		case *actor.Stopped:
			s.closeDataFolder()
		}
		next(ctx, envelope)
	}
}

// signalDone goes outside the guard, so that a stop ends only after the guard
// has logged a last panic.
func (s *supervisor) signalDone(next actor.ReceiverFunc) actor.ReceiverFunc {
	return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
		if _, last := envelope.Message.(*actor.Stopped); last {
			defer close(s.done)
		}
		next(ctx, envelope)
	}
}

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		s.start(ctx)
	case *actor.Stopping:
		s.releaseGuests(ctx)
	case *actor.Terminated:
		delete(s.ending, message.Who.GetId())
		s.guestStopped(ctx, message.Who)
	case *shutDown:
		s.shutDown(ctx)
	case *tick:
		s.tick(ctx)
	case *call:
		s.dispatch(ctx, message)
	case *messages.Ack:
		ctx.Send(s.watchActor, message)
	case messages.Request:
		s.dispatch(ctx, s.guestCall(ctx, message))
	case *checkLease:
		ctx.Send(s.timekeeper(message.lease.Channel), message)
	case *idleTimeout:
		s.idleTimeout(ctx, message)
	case *timedOut:
		s.hangUpIfUnused(message.channel)
	case *sessionEnded:
		s.endSession(ctx, message)
	case *channelClosed:
		s.channelClosed(ctx, message)
	case *notice:
		s.deliver(message.Notice)
	default:
		if ctx.Sender() != nil {
			ctx.Respond(notARequest(message))
		}
	}
}

func (s *supervisor) start(ctx actor.Context) {
	s.supervisor = ctx.Self()
	spawn := func(r role, instance actor.Actor) *actor.PID {
		return ctx.SpawnPrefix(s.props(r, instance), r.String())
	}
	s.watchActor = spawn(roleWatch, newWatchActor(s.core))
	s.settingsActor = spawn(roleSettings, &settingsActor{s.core})
	s.kvActor = spawn(roleKV, &kvActor{core: s.core})
	s.routeActor = spawn(roleRoute, newRouteActor(s.core))
	if s.savesRoutes() {
		spawn(roleSnapshot, newSnapshotActor(s.core))
	}
	s.channels[socketless] = channelRef{pid: spawn(roleChannel, newChannelActor(s.core, nil))}
	s.adopt(ctx, socketless)
	s.tick(ctx)
	close(s.ready)
}

// shutDown lets ending children finish first. To stop one twice is a dead
// letter, which protoactor logs and keeps a goroutine for.
func (s *supervisor) shutDown(ctx actor.Context) {
	if len(s.ending) == 0 {
		ctx.Stop(ctx.Self())
	} else {
		time.AfterFunc(time.Millisecond, func() { s.send(s.supervisor, &shutDown{}) })
	}
}

func (s *supervisor) tick(ctx actor.Context) {
	if pause := s.pause.tick(s.uptime()); pause > 0 {
		s.log.Warn("the process was paused; evictions wait for queued heartbeats", zap.Duration("pause", pause))
	}
	s.sendAfter(tickInterval, ctx.Self(), &tick{})
}

func (s *supervisor) dispatch(ctx actor.Context, c *call) {
	k := kindOf(c.request)
	target := s.owner(k)
	switch {
	case s.stopping.Load():
		c.answer(stoppedReply())
		return
	case target == nil:
		c.answer(notARequest(c.request))
		return
	case target == s.routeActor && c.session != nil:
		if _, open := s.channels[c.session.id]; !open && k == brokerWrite {
			pid := ctx.SpawnPrefix(s.props(roleChannel, newChannelActor(s.core, c.session)), roleChannel.String())
			s.channels[c.session.id] = channelRef{pid, c.session}
			s.meters.channels.Add(1)
		}
		// Once a session has a ChannelActor, everything takes that way, to stay in order.
		if channel, open := s.channels[c.session.id]; open {
			target = channel.pid
		}
	}
	ctx.Send(target, c)
}

// timekeeper returns the ChannelActor that times a channel's leases.
func (s *supervisor) timekeeper(channel routing.Channel) *actor.PID {
	if ref, open := s.channels[channel]; open {
		return ref.pid
	}
	return s.channels[socketless].pid
}

func (s *supervisor) idleTimeout(ctx actor.Context, timeout *idleTimeout) {
	if s.pause.recovering(s.uptime()) {
		s.sendAfter(tickInterval, ctx.Self(), &checkLease{lease: timeout.lease})
		return
	}
	ctx.Send(s.routeActor, &evict{lease: timeout.lease})
}

func (s *supervisor) hangUpIfUnused(channel routing.Channel) {
	if peer := s.peer(channel); peer.HangUp != nil && len(s.routes.Load().BrokersOn(channel)) == 0 {
		peer.HangUp()
	}
}

func (s *supervisor) peer(channel routing.Channel) Peer {
	if session := s.channels[channel].session; session != nil {
		return session.peer
	}
	return Peer{}
}

func (s *supervisor) endSession(ctx actor.Context, ended *sessionEnded) {
	ctx.Send(s.watchActor, ended)
	if channel, open := s.channels[ended.channel]; open {
		ctx.Send(channel.pid, ended)
		delete(s.channels, ended.channel)
		s.meters.channels.Add(-1)
	}
}

func (s *supervisor) channelClosed(ctx actor.Context, closed *channelClosed) {
	if !s.stopping.Load() {
		s.ending[closed.pid.GetId()] = true
		ctx.Stop(closed.pid)
	}
	if closed.evict {
		ctx.Send(s.routeActor, &evictChannel{channel: closed.channel})
	} else {
		s.adopt(ctx, closed.channel)
	}
}

// adopt has the socketless ChannelActor time a channel's brokers.
func (s *supervisor) adopt(ctx actor.Context, channel routing.Channel) {
	for _, broker := range s.routes.Load().BrokersOn(channel) {
		ctx.Send(s.channels[socketless].pid, &checkLease{lease: routing.LeaseRef{Broker: broker, Channel: channel}})
	}
}

func (s *supervisor) deliver(n routing.Notice) {
	if notify := s.peer(n.Channel).Notify; notify != nil {
		notify(n.Message)
	} else if dial := s.onNotice.Load(); dial != nil && *dial != nil {
		(*dial)(n.Message)
	}
}
