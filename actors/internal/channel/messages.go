package channel

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/internal/owner"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// What a ChannelActor is sent, besides calls.
type (
	// Check comes from the RouteActor when a lease has begun, ended or moved, or
	// has survived a Timeout. The ChannelActor looks it up again and times it.
	Check struct {
		owner.Internal
		Lease routing.LeaseRef
	}
	// Notice comes from the RouteActor, for one of the channel's brokers.
	Notice struct {
		owner.Internal
		Message *messages.LowestIDChanged
	}
	// End comes from the session. It passes through the ChannelActor so that it
	// cannot overtake a registration.
	End struct {
		owner.Internal
		Channel routing.Channel
		Evict   bool // If not, the brokers stay until their timeouts.
	}
	// Retire comes from the RouteActor, as the last thing that it sends here. The
	// ChannelActor stops.
	Retire struct{ owner.Internal }
	tick   struct{ owner.Internal }
)

// What a ChannelActor tells its parent.
type (
	// Timeout reports a broker that has been silent past its deadline, with no
	// excuse.
	Timeout struct {
		owner.Internal
		Lease routing.LeaseRef
	}
	// Ended is an End that has passed through.
	Ended struct {
		*End
		PID *actor.PID
	}
)
