// Package peering is how the owners and whatever joins the server to its peers reach each other,
// without the owners importing any networking.
package peering

import (
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/messages"
)

// Hooks is what the readers of routes ask of the links to the peers.
type Hooks struct {
	// Describe adds what the peers know to a status. It must not block.
	Describe func(*messages.Status)
	// Peers returns a way to ask each other server that is ours. A request to one that is known to be down
	// fails at once.
	Peers func() map[string]messages.API
	// Filled is closed once the peers have given the server their routes, or have had their time.
	Filled <-chan struct{}
}

// Slot holds the Hooks, while there are any.
type Slot = atomic.Pointer[Hooks]
