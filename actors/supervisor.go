package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/channel"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

const supervisorName = "supervisor"

// openChannel asks for a session's ChannelActor to be spawned.
type openChannel struct {
	kit.Task
	instance actor.Actor
	spawned  *actor.PID
}

// supervisor is the parent of the other actors. It turns timeouts and closes
// into evictions, and takes the requests that are sent to its PID.
type supervisor struct {
	ns *NameServer

	senders map[string]sender // The key is the PID, as text.
	ending  map[string]bool   // It has the ids of the ChannelActors that are about to stop.
	mayStop bool
}

// Release closes the data folder, after all else has stopped.
func (s *supervisor) Release() { s.ns.folder.Close() }

func (s *supervisor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case messages.Request:
		s.submit(ctx, message)
	case *openChannel:
		message.spawned = s.spawnChannel(ctx, message.instance)
		message.Finish(nil)
	case *channel.Timeout:
		s.ns.family.Owner(message.Lease.Broker.Owner()).Send(&channel.Evict{Lease: message.Lease})
	case *channel.Ended:
		s.ns.openChannels.Add(-1)
		s.ending[message.PID.GetId()] = true
		s.ns.family.Owner(message.Owner).Send(&channel.Close{Ended: message})
	case *actor.Terminated:
		delete(s.ending, message.GetWho().GetId())
		s.senderStopped(message.GetWho())
		s.stopIfAllowed(ctx)
	case *kit.Restarted:
		s.ns.watches.SendStates()
		s.ns.family.Log.Info("restarted by the host; the tables, deadlines and watches are kept")
	case *kit.CallsFinished:
		s.mayStop = true
		s.stopIfAllowed(ctx)
	case *actor.Stopping:
		for _, known := range s.senders {
			ctx.Unwatch(known.pid)
		}
	case actor.AutoRespond: // protoactor answers it.
	default:
		if ctx.Sender() != nil { // The refusal has no sender, so that no actor can answer it in turn.
			ctx.Respond(kit.NotARequest(message))
		}
	}
}

func (s *supervisor) spawnChannel(ctx actor.Context, instance actor.Actor) *actor.PID {
	if s.ns.family.Stopping() {
		return nil
	}
	s.ns.openChannels.Add(1)
	return s.ns.channels.Spare.SpawnAnother(ctx, instance)
}

// stopIfAllowed lets ending children finish first. To stop one twice is a dead
// letter, which protoactor logs and keeps a goroutine for.
func (s *supervisor) stopIfAllowed(ctx actor.Context) {
	if s.mayStop && len(s.ending) == 0 {
		s.mayStop = false
		ctx.Stop(ctx.Self())
	}
}
