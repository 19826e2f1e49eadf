package channel

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// SpareName is the name of the spare ChannelActor in its family.
const SpareName = "channel"

// Channels makes a name server's ChannelActors. One of them, the spare, has no
// session: it times the brokers that have no connection, and ticks the clock.
type Channels struct {
	// Spare is the ChannelActor of any channel that has none of its own.
	Spare *kit.Ref

	clock  clock
	family *kit.Family
}

// Add adds the spare ChannelActor to a family.
func Add(family *kit.Family) *Channels {
	c := &Channels{family: family, clock: clock{started: time.Now()}}
	c.Spare = family.Add(SpareName, &spare{c.NewActor(c.NewHolds(), nil, nil), &c.clock, family.Log}, nil)
	return c
}

// NewHolds returns the record of holds for a new session.
func (c *Channels) NewHolds() *Holds { return &Holds{clock: &c.clock} }

// NewActor returns a session's ChannelActor. Its functions may be nil.
func (c *Channels) NewActor(holds *Holds, hangUp func(), notify func(*messages.LowestIDChanged)) actor.Actor {
	if notify == nil {
		notify = c.notifyByDialling
	}
	return &channelActor{holds: holds, hangUp: hangUp, notify: notify, leases: map[Lease]*timedLease{}}
}

// notifyByDialling drops the notice on a server that has never had a port.
func (c *Channels) notifyByDialling(notice *messages.LowestIDChanged) {
	if notifier := c.family.Member(kit.Notifier); notifier != nil {
		notifier.Offer(notice)
	}
}

// Recovering reports whether the server is still catching up after a pause.
func (c *Channels) Recovering() bool { return !c.family.Stopping() && c.clock.recovering() }

type spare struct {
	actor.Actor
	clock *clock
	log   *zap.Logger
}

func (s *spare) Receive(ctx actor.Context) {
	switch ctx.Message().(type) {
	case *actor.Started, *tick:
		if pause := s.clock.tick(); pause > 0 {
			s.log.Warn("the process was paused; evictions wait for queued heartbeats", zap.Duration("pause", pause))
		}
		kit.After(ctx, step, &tick{})
	default:
		s.Actor.Receive(ctx)
	}
}
