package channel

import (
	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// Broker is a broker as one owner knows it: the RouteActor, or the ControllerActor.
// It must be comparable.
type Broker interface {
	Owner() messages.Owner
	// Lease reads the owner's published state.
	Lease() (routing.Lease, bool)
}

// Lease names a broker and a channel that holds, or held, its lease.
type Lease struct {
	Broker  Broker
	Channel routing.Channel
}

// A ChannelActor is sent these, besides calls.
type (
	// Check comes from the owner when a lease has begun, ended or moved, or
	// has survived a Timeout. The ChannelActor looks it up again and times it.
	Check struct {
		kit.Internal
		Lease Lease
	}
	// Notice comes from the RouteActor, for one of the channel's brokers.
	Notice struct {
		kit.Internal
		Message *messages.LowestIDChanged
	}
	// End comes from the session. It passes through the ChannelActor so that it
	// cannot overtake a registration.
	End struct {
		kit.Internal
		Owner   messages.Owner
		Channel routing.Channel
		Evict   bool // If not, the brokers stay until their timeouts.
	}
	// Retire comes from the owner, as the last thing that it sends here. The
	// ChannelActor stops.
	Retire struct{ kit.Internal }
	tick   struct{ kit.Internal }
)

// A ChannelActor sends these to its parent.
type (
	// Timeout reports a broker that has been silent past its deadline, and whose
	// silence cannot be the server's own doing.
	Timeout struct {
		kit.Internal
		Lease Lease
	}
	// Ended is an End that has passed through.
	Ended struct {
		*End
		PID *actor.PID
	}
)

// The Supervisor turns those into these, for the owner.
type (
	// Evict asks to remove a broker whose lease has run out. It is declined if a
	// heartbeat has come since.
	Evict struct {
		kit.Internal
		Lease Lease
	}
	// Close says that a session has ended. Its brokers are removed, or else timed by
	// the spare ChannelActor from now on.
	Close struct{ *Ended }
)
