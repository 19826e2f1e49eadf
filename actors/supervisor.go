package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// openChannel asks for a session's ChannelActor to be spawned.
type openChannel struct {
	kit.Internal
	instance actor.Actor
	spawned  chan<- *actor.PID
}

// supervisor is the parent of the other actors. It turns timeouts and closes
// into evictions, and takes the requests that are sent to its PID.
type supervisor struct {
	family   *kit.Family
	sessions *sessions
	counters *counters
	release  func()

	senders map[string]sender // By PID.
	ending  map[string]bool   // The ChannelActors that are about to stop, by id.
	mayStop bool
}

func newSupervisor(all *sessions, c *counters, release func()) *supervisor {
	return &supervisor{
		family: all.family, sessions: all, counters: c, release: release,
		senders: map[string]sender{}, ending: map[string]bool{},
	}
}

// Release closes the data folder, after all else has stopped.
func (s *supervisor) Release() { s.release() }

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case messages.Request:
		s.submit(ctx, message)
	case *openChannel:
		message.spawned <- s.spawnChannel(ctx, message.instance)
	case *channel.Timeout:
		s.family.Owner(message.Lease.Of.Owner()).Send(&channel.Evict{Lease: message.Lease})
	case *channel.Ended:
		s.counters.channels.Add(-1)
		s.ending[message.PID.GetId()] = true
		s.family.Owner(message.Owner).Send(&channel.Close{Ended: message})
	case *actor.Terminated:
		delete(s.ending, message.GetWho().GetId())
		s.senderStopped(message.GetWho())
		s.stopIfAllowed(ctx)
	case *kit.Restarted:
		s.sessions.watches.SendStates()
		s.family.Log.Info("restarted by the host; the tables, deadlines and watches are kept")
	case *kit.CallsFinished:
		s.mayStop = true
		s.stopIfAllowed(ctx)
	case *actor.Stopping:
		s.releaseSenders(ctx)
	case actor.AutoRespond: // protoactor answers it.
	default:
		if ctx.Sender() != nil { // The refusal has no sender, so that no actor can answer it in turn.
			ctx.Respond(kit.NotARequest(message))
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

// stopIfAllowed lets ending children finish first. To stop one twice is a dead
// letter, which protoactor logs and keeps a goroutine for.
func (s *supervisor) stopIfAllowed(ctx actor.Context) {
	if s.mayStop && len(s.ending) == 0 {
		s.mayStop = false
		ctx.Stop(ctx.Self())
	}
}
