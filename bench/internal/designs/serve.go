package designs

import (
	"context"
	"log/slog"
	"net"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

// Serve answers RocketMQ's protocol from a store, with namesrv's own codec and TCP code. The store
// may be the result of InBatches. The caller must close the server.
func Serve(listener net.Listener, store Store, settings *messages.Settings) (*Server, error) {
	// An idle name server lends the port its limits and its access rules.
	silent := actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(slog.DiscardHandler) })
	ns, err := actors.Spawn(actor.NewActorSystem(silent).Root, actors.Config{Settings: settings})
	if err != nil {
		return nil, err
	}
	batches, isInBatches := store.(Batches)
	all := &sessions{store: store}
	connect := func(actors.Peer) actors.Session {
		s := all.open()
		if isInBatches {
			return &gatherer{Session: s, mailbox: batches.Mailbox}
		}
		return s
	}
	standIn := remoting.StandIn{Lookup: store.Lookup, Query: store.Query, Connect: connect, SubmitsLookups: isInBatches}
	server := &Server{ns}
	if _, err := remoting.ServeStandIn(listener, ns, standIn, nil); err != nil {
		server.Close()
		return nil, err
	}
	return server, nil
}

// Server is a store that is being served.
type Server struct{ ns *actors.NameServer }

// Close closes the port.
func (s *Server) Close() { _ = s.ns.Stop(context.Background()) } // Only a context can fail it.
