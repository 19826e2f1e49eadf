package designs

import (
	"net"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

// Serve answers RocketMQ's protocol from a store, with namesrv's own codec and TCP code.
// The store may be the result of InBatches. The caller must close the server.
func Serve(listener net.Listener, store Store, settings *messages.Settings) (*remoting.Server, error) {
	if batches, ok := store.(Batches); ok {
		return remoting.Serve(listener, batches, nil)
	}
	return remoting.Serve(listener, NewBackend(store, settings), nil)
}
