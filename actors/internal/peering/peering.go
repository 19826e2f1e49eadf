// Package peering is how the owners reach whatever joins the server to its peers,
// without importing any networking.
package peering

import (
	"context"
	"sync/atomic"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

// Hooks is what the owners ask of the transport.
type Hooks struct {
	// Describe adds what the peers know to a status. It must not block.
	Describe func(*messages.Status)
	// Unready returns why a server that is starting should not count as ready, or nil.
	// It must not block.
	Unready func() error
	// Filled is closed once the peers have given the server their routes, or have had their time.
	Filled <-chan struct{}
	// Commit is set with replicateKv. It has the group agree on PutKV and DeleteKV
	// requests, and returns a state that includes them.
	Commit func(context.Context, []messages.Request) (Agreed, *messages.Error)
}

// Agreed is the group's KV, as of an entry of its log. Nobody writes to it.
type Agreed struct {
	KV    persistence.KV
	Index uint64
	// WithoutEffect has the positions of the requests of a Commit that have changed nothing.
	WithoutEffect []int
	// IsUnconfirmed comes with the refusal of a Commit that the group may have carried out.
	IsUnconfirmed bool
}

// Slot holds the Hooks, while there are any.
type Slot = atomic.Pointer[Hooks]
