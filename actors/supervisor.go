package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/internal/route"
	"github.com/actor-namesrv/namesrv/messages"
)

type (
	// openChannel asks for a session's ChannelActor to be spawned.
	openChannel struct {
		owner.Internal
		instance actor.Actor
		spawned  chan<- *actor.PID
	}
	// shutDown asks the Supervisor to stop itself.
	shutDown struct{ owner.Internal }
)

// supervisor is the parent of the other actors. It turns timeouts and closes
// into evictions, and takes the requests that are sent to its PID.
type supervisor struct {
	family     *owner.Family
	sessions   *sessions
	routeActor *owner.Ref
	counters   *counters

	senders     map[string]sender // By PID.
	ending      map[string]bool   // The ChannelActors that are about to stop, by id.
	stopIsAsked bool
}

func newSupervisor(family *owner.Family, c *counters) *supervisor {
	return &supervisor{family: family, counters: c, senders: map[string]sender{}, ending: map[string]bool{}}
}

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		s.family.SpawnChildren(ctx)
	case messages.Request:
		s.submit(ctx, message)
	case *openChannel:
		message.spawned <- s.spawnChannel(ctx, message.instance)
	case *channel.Timeout:
		s.routeActor.Send(&route.Evict{Lease: message.Lease})
	case *channel.Ended:
		s.counters.channels.Add(-1)
		s.ending[message.PID.GetId()] = true
		s.routeActor.Send(&route.CloseChannel{Ended: message})
	case *actor.Terminated:
		delete(s.ending, message.Who.GetId())
		s.senderStopped(message.Who)
		s.stopIfAsked(ctx)
	case *shutDown:
		s.stopIsAsked = true
		s.stopIfAsked(ctx)
	case *actor.Stopping:
		s.releaseSenders(ctx)
	default:
		if ctx.Sender() != nil {
			ctx.Respond(owner.NotARequest(message))
		}
	}
}

func (s *supervisor) spawnChannel(ctx actor.Context, instance actor.Actor) *actor.PID {
	if s.family.Stopping() {
		return nil
	}
	s.counters.channels.Add(1)
	return s.sessions.channels.Spare.SpawnAnother(ctx, instance)
}

// stopIfAsked lets ending children finish first. To stop one twice is a dead
// letter, which protoactor logs and keeps a goroutine for.
func (s *supervisor) stopIfAsked(ctx actor.Context) {
	if s.stopIsAsked && len(s.ending) == 0 {
		s.stopIsAsked = false
		ctx.Stop(ctx.Self())
	}
}
