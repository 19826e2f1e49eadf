// Package remoting serves RocketMQ's name server protocol over TCP, for unmodified brokers,
// clients and mqadmin. It is for a host that has listeners of its own. To start a whole server in
// one call, use [github.com/actor-namesrv/namesrv/remoting/embed].
//
// Start the actors with [actors.Spawn], and pass them to [Serve] with a listener. A server with a
// controller also needs [ServeController], with a second listener. Watch [Server.Done] to learn that
// a listener has died. [actors.NameServer.Stop] closes all of them. [Check] finds faults in the files
// beforehand, and [Descriptors] says how many open files to allow for.
//
// Each busy connection has one goroutine. It answers reads from the state that the actors have
// published, sends everything else to the actors as messages, and makes one write for each
// batch of requests that it read. On Linux, a quiet *net.TCPConn has no goroutine.
package remoting

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
	"github.com/actor-namesrv/namesrv/remoting/internal/addresses"
	"github.com/actor-namesrv/namesrv/remoting/internal/cluster"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/notify"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
	"github.com/actor-namesrv/namesrv/remoting/internal/ports"
	"github.com/actor-namesrv/namesrv/remoting/internal/transport"
	"github.com/actor-namesrv/namesrv/remoting/internal/upstream"
)

// Server is a listener and its connections.
type Server struct {
	ns        *actors.NameServer
	backend   StandIn
	listener  net.Listener
	kind      portKind
	table     table
	policy    *policy.Policy
	transport *transport.Server
	upstream  *upstream.Servers // It is nil without clusterTest.
	log       *zap.Logger

	started <-chan struct{}
	ended   context.Context // Its cause is why the listener accepts no more.
	end     context.CancelCauseFunc
	unlist  func()
	// handOver has another server lead the Raft group, while this one can still be reached.
	handOver func()
	// leave lets go of the peers, or stops the controller's node, after the connections have ended.
	leave func()
}

// portKind is what differs between the name server's port and the controller's.
type portKind struct {
	isController                 bool
	metrics, memory, notifyActor string // These are a prefix, and the names of two actors.
}

var (
	nameServerPort = portKind{false, "namesrv_", "memory", kit.Notifier}
	controllerPort = portKind{true, "namesrv_controller_", "controller-memory", "controller-notify"}
)

// Serve serves ns on listener, in the background, until [Server.Close] or until ns stops. The
// limits, TLS and access rules come from the settings of ns, as does the addressFile, whose
// audiences' ports it opens. The logger may be nil. After an error, the listener is closed.
//
// With the setting peers, ns is joined to those for as long as it has any Server. Serve does not
// wait for them. Clients are held back until the peers have given ns their routes, for 3 s at most.
func Serve(listener net.Listener, ns *actors.NameServer, log *zap.Logger) (*Server, error) {
	return ServeStandIn(listener, ns, StandIn{}, log)
}

// ServeStandIn is for this module's benchmark; a host calls [Serve]. It serves other tables in
// place of those of ns.
func ServeStandIn(listener net.Listener, ns *actors.NameServer, standIn StandIn, log *zap.Logger) (*Server, error) {
	s := newServer(listener, ns, nameServerPort, standIn, log)
	return s.start(func() (err error) {
		bound, isTCP := listener.Addr().(*net.TCPAddr)
		if isTCP {
			policy.WarnOfTrust(ns.Settings(), access.OriginAt(bound.String()).IP, s.log)
		}
		if _, err := notify.Start(ns, s.kind.notifyActor, s.policy.Dialling, s.log); err != nil {
			return err
		}
		if ns.Settings().ClusterTest {
			if s.upstream, err = upstream.Start(ns, s.policy.Dialling, s.log); err != nil {
				return err
			}
		}
		s.table = s.nameServerTable()
		return s.joinPeers()
	})
}

func newServer(listener net.Listener, ns *actors.NameServer, kind portKind, standIn StandIn, log *zap.Logger) *Server {
	started := make(chan struct{})
	close(started)
	s := &Server{
		ns: ns, backend: standIn.completedBy(ns), listener: listener, kind: kind, log: log,
		started: started, unlist: func() {}, handOver: func() {}, leave: func() {},
	}
	s.ended, s.end = context.WithCancelCause(context.Background())
	return s
}

// start calls prepare, which must set the table, once the policy is loaded.
func (s *Server) start(prepare func() error) (_ *Server, err error) {
	defer func() {
		if err != nil {
			_ = s.listener.Close()
			s.leave()
		}
	}()
	if s.policy, err = policy.Open(s.ns, policy.AllFiles, s.log); err != nil {
		return nil, err
	}
	s.log = cmp.Or(s.log, s.ns.Backend().Family.Log)
	memory, err := limits.ForTCP(s.ns.Backend().Family, s.kind.memory, s.ns.Settings())
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(prepare(), s.table.check()); err != nil {
		return nil, err
	}
	codes := slices.Collect(maps.Keys(s.table))
	s.transport = transport.New(transport.Config{
		Settings: s.ns.Settings(), Limits: memory, TLS: s.policy.Accepting, TrustedProxies: s.policy.TrustedProxies(),
		Recovering: s.backend.Recovering, Log: s.log,
		Metrics: transport.NewMetrics(s.kind.metrics, codes, policy.RefusalsDesc(s.kind.metrics)),
	})
	if err := s.open(); err != nil {
		return nil, err
	}
	return s, nil
}

// open lets clients in. It does so last, so that a start which fails has served nobody.
func (s *Server) open() error {
	listed := make(chan bool, 1)
	s.transport.Go(func(context.Context) {
		if <-listed {
			s.serveListener()
		}
	})
	port := &ports.Port{Close: s.closeListed, Err: s.Err, Log: s.log}
	if !s.kind.isController {
		port.Host, _, _ = net.SplitHostPort(s.Addr().String())
		port.Accept = func(listener net.Listener, ownPort addresses.OwnPort, ended func()) {
			s.transport.Go(func(context.Context) {
				_ = s.accept(listener, ownPort) // The PortsActor opens the port again, or says why it cannot.
				ended()
			})
		}
	}
	unlist, err := ports.Add(s.ns, s.policy, port)
	listed <- err == nil
	if err != nil {
		s.transport.Close()
		return err
	}
	s.unlist = unlist
	return nil
}

func (s *Server) serveListener() {
	err := fmt.Errorf("the listener at %v has ended: %w", s.Addr(), s.accept(s.listener, addresses.OwnPort{}))
	if s.Err() == nil {
		s.log.Error("a listener has failed, so the server is not ready", zap.Error(err))
	}
	s.end(err)
}

func (s *Server) accept(listener net.Listener, ownPort addresses.OwnPort) error {
	open := func(conn *transport.Conn) transport.Handler { return s.newCaller(conn, ownPort) }
	return s.transport.Accept(listener, open)
}

// Close stops accepting, answers the requests that have arrived, and closes the connections, all
// within half a second. Their brokers stay in the routes until their timeouts. The leader of a Raft
// group first hands over, which takes a second at most.
//
// To end the whole server, call only [actors.NameServer.Stop], which closes its Servers last.
// Replicated writes that are under way need a listener.
func (s *Server) Close() {
	s.unlist()
	s.closeListed()
}

func (s *Server) closeListed() {
	s.handOver()
	s.end(fmt.Errorf("the listener at %v has been closed: %w", s.Addr(), net.ErrClosed))
	s.transport.Close()
	s.leave()
}

// Started is closed once the server has its peers' routes and has joined KV's Raft group, or
// after 3 s. Until then, clients and the methods of the name server wait, and an actor's lookups are
// refused. Without peers, it is closed from the start.
func (s *Server) Started() <-chan struct{} { return s.started }

// Done is closed once the listener accepts no more connections.
func (s *Server) Done() <-chan struct{} { return s.ended.Done() }

// Err returns why the listener accepts no more connections, or nil while it does. If the listener
// has failed, its connections are still served, and the name server is not ready until you Close
// the Server.
func (s *Server) Err() error { return context.Cause(s.ended) }

// Addr returns the listener's address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Metrics returns a collector of the server's requests, connections and refusals. Package web
// serves it; a host can register it itself.
func (s *Server) Metrics() prometheus.Collector {
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		s.transport.Collect(out)
		s.policy.Collect(out, s.kind.metrics, s.kind.isController)
	})
}

// Reload reads the access, address and TLS files again, in the background, for all ports of
// the name server. The server also does so by itself when they change. A failure is logged, and
// leaves the old ones in force.
//
// The function read must not be nil. It returns the settings from which the TLS settings, apart
// from the mode, are taken anew, with those of any TLSConfigFile that they name. To change none of
// them, return the settings that the server was started with.
func (s *Server) Reload(read func() (*messages.Settings, error)) {
	s.policy.Reload(func() (*messages.Settings, error) {
		settings, err := read()
		if err != nil {
			return nil, err
		}
		return sources.Complete(settings, nil)
	})
}

// Check reads the access, address and TLS files as [Serve] would, and any Raft logs that are
// not in use. It returns or logs what is wrong in them. The logger may be nil.
func Check(settings *messages.Settings, log *zap.Logger) error {
	settings, err := sources.Complete(settings, log)
	if err != nil {
		return err
	}
	log = cmp.Or(log, zap.NewNop())
	err = policy.Check(settings, log)
	policy.WarnOfTrust(settings, access.OriginAt(settings.BindAddress).IP, log)
	err = errors.Join(err, cluster.CheckLogs(settings))
	if settings.EnableControllerInNamesrv {
		return errors.Join(err, cluster.CheckController(settings))
	}
	return err
}

// Descriptors returns the most sockets that a Server with these settings has open: its clients',
// those of clients that are being refused, and those that it dials. It includes those of any
// controller's Server.
func Descriptors(settings *messages.Settings) int {
	forAPort := settings.MaxConnections + 2*limits.Spare(settings.MaxConnections)
	count := forAPort + socketsPerPeer*len(settings.PeerAddresses())
	if layout, _ := settings.ControllerLayout(); settings.EnableControllerInNamesrv {
		count += forAPort + socketsPerPeer*len(layout.Nodes)
	}
	return count
}
