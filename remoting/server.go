// Package remoting serves RocketMQ's name server protocol over TCP, for
// unmodified brokers, clients and mqadmin.
//
// Each connection has one goroutine. It answers reads from the state that the
// actors have published, sends everything else to the actors as messages, and
// makes one write for each batch of requests that it read.
package remoting

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/controller"
	"github.com/actor-namesrv/namesrv/remoting/internal/outbound"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
)

// Backend is the name server behind a [Server]: an [*actors.NameServer], which
// documents the methods, or something that stands in for one.
type Backend interface {
	Settings() *messages.Settings
	Lookup(request messages.GetRoute, out *messages.Route, isKnown func(routing.Stamp) bool) error
	Query(request messages.Request) messages.Reply
	Connect(peer actors.Peer) actors.Session
	OnNotice(deliver func(*messages.LowestIDChanged))
	Recovering() bool
	Done() <-chan struct{}
}

// sharedBackend is a Backend that several Servers can come and go on.
type sharedBackend interface {
	OnNoticeUntil(ctx context.Context, deliver func(*messages.LowestIDChanged))
}

// lookupSubmitter is a Backend that publishes no routes, such as the benchmark's plain
// actor. Lookups go to its sessions, as writes do, and so past the cache and the addressFile.
type lookupSubmitter interface{ SubmitsLookups() }

// Server is a listener and its connections.
type Server struct {
	backend Backend
	port    *transport.Server
	policy  *security.Policy
	prefix  string // Of its metrics.
}

// Serve serves backend on listener, in the background, until [Server.Close] or
// until backend stops. The limits, TLS and access rules come from the backend's
// settings, as does the addressFile, whose further ports it opens. The logger may be
// nil. After an error, the listener is closed.
//
// With the setting peers, the first Server of a backend also joins it to those. It
// then returns once they have filled it, within 3 s, and holds clients back until then.
func Serve(listener net.Listener, backend Backend, log *zap.Logger) (*Server, error) {
	log = cmp.Or(log, zap.NewNop())
	policy, err := security.Load(backend.Settings(), log)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	bound, isTCP := listener.Addr().(*net.TCPAddr)
	if isTCP {
		policy.Access.WarnOfTrust(backend.Settings(), access.OriginAt(bound.String()).IP)
	}
	table := newTable(backend)
	set, err := joinPeers(backend, table, policy, log)
	if err != nil {
		_ = listener.Close()
		return nil, err
	}
	port, err := transport.Serve(listener, table, backend, policy, log)
	if err == nil {
		if err = port.OpenFurtherPorts(); err != nil {
			port.Close()
		}
	}
	if err != nil {
		if set != nil {
			set.Close()
		}
		return nil, err
	}
	notices := outbound.NewNotifier(log, transport.Spare(backend.Settings().MaxConnections), policy.Dialling)
	if shared, ok := backend.(sharedBackend); ok {
		shared.OnNoticeUntil(port.Context(), notices.Offer)
	} else {
		backend.OnNotice(notices.Offer)
	}
	port.Go(notices.Run)
	port.Go(policy.Follow)
	if set != nil {
		port.Go(set.Run)
		set.AwaitStart(port.Context())
	}
	return &Server{backend, port, policy, "namesrv_"}, nil
}

// Check reads the access, address and TLS files as [Serve] would, and looks at any controller's
// folder. It returns or logs what is wrong in them. The logger may be nil.
func Check(settings *messages.Settings, log *zap.Logger) error {
	settings, err := sources.Complete(settings, log)
	if err != nil {
		return err
	}
	policy, err := security.Load(settings, cmp.Or(log, zap.NewNop()))
	policy.Access.WarnOfTrust(settings, access.OriginAt(settings.BindAddress).IP)
	if settings.EnableControllerInNamesrv {
		return errors.Join(err, controller.Check(settings))
	}
	return err
}

// Reload reads the access, address and TLS files again, in the background, as the Server
// does by itself when they change. It also takes the TLS settings, apart from
// the mode, anew from read and from any TLSConfigFile that those name. A failure is
// logged, and leaves the old ones in force.
func (s *Server) Reload(read func() (*messages.Settings, error)) {
	s.policy.Reload(func() (*messages.Settings, error) {
		settings, err := read()
		if err != nil {
			return nil, err
		}
		return sources.Complete(settings, nil)
	})
}

// Descriptors returns the most sockets that a Server with these settings has open:
// its clients', those of clients that are being turned away, and those that it dials.
// It includes those of any controller's Server.
func Descriptors(settings *messages.Settings) int {
	forAPort := settings.MaxConnections + 2*transport.Spare(settings.MaxConnections)
	count := forAPort + socketsPerPeer*len(settings.PeerAddresses())
	if layout, _ := settings.ControllerLayout(); settings.EnableControllerInNamesrv {
		count += forAPort + socketsPerPeer*len(layout.Nodes)
	}
	return count
}

// FailingFiles returns the kinds of file, sorted, whose latest content is not in force.
func (s *Server) FailingFiles() []string {
	failing := s.policy.Failing()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(failing)), func(kind string) bool { return !failing[kind] })
}

// Query is that of the backend, with what only a port knows: its clients, the unknown
// topics that they ask for, and the addressFile.
func (s *Server) Query(request messages.Request) messages.Reply {
	return query(s.backend, s.port, request, nil)
}

// Addr returns the listener's address.
func (s *Server) Addr() net.Addr { return s.port.Addr() }

// Close stops accepting, answers the requests that have arrived, and closes the
// connections, all within half a second. Their brokers stay in the routes until
// their timeouts, so close the Server first and stop its backend second.
func (s *Server) Close() { s.port.Close() }

// Metrics returns a collector of the server's requests, connections and
// refusals. Package web serves it; a host can register it itself.
func (s *Server) Metrics() prometheus.Collector { return s.port.Metrics(s.prefix) }

// Policy is for package web, which applies the same access rules and certificates.
func (s *Server) Policy() *security.Policy { return s.policy }
