// Package embed starts a whole name server in one call, as the namesrv command does: the
// actors, the port for brokers and clients, the controller's port, HTTP and the gateway.
//
// Call [Start] with settings from [messages.DefaultSettings]. Wait for [Server.Ready], watch
// [Server.Err] for as long as the server runs, and end it with [Server.Close]. Brokers and clients
// dial Server.Addr, and the host calls Server.NameServer directly. The examples show one server,
// a watch, a set of three, and the controller.
//
// The package sets no signal handlers, and never exits the process. A host that wants only some
// of the parts, or has listeners of its own, uses [actors.Spawn] and [remoting.Serve].
package embed

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/sources"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/gateway"
	"github.com/actor-namesrv/namesrv/remoting/web"
)

// Config configures [Start]. The zero Config is a server on 0.0.0.0:9876, with HTTP on
// 127.0.0.1:19876, that logs nothing and keeps nothing on disk.
type Config struct {
	// Settings is copied; nil means the defaults. Set its KVConfigPath to keep data on disk.
	Settings *messages.Settings
	// SettingsFile takes the place of Settings. It is read as the command reads its -c, and its
	// warnings are logged. So the data folder is ~/namesrv, and the TLS file is any
	// /etc/rocketmq/tls.properties, unless the file names others. The environment is not read.
	// UpdateSettings rewrites the file.
	SettingsFile string
	// AllowReadOnly lets the server start on a data folder that it cannot write to or
	// lock. It then refuses KV writes.
	AllowReadOnly bool

	// Parent is an actor system's Root, or an actor's context. Without one, the server
	// gets an actor system of its own.
	Parent actor.SpawnerContext
	// Logger may be nil. The actors write to it directly, so it must not block.
	Logger *zap.Logger
	// LogLevel, if set, follows changes of the setting logLevel. Build Logger on it.
	LogLevel *zap.AtomicLevel
	// Metrics, if set, is served at /metrics beside the server's own.
	Metrics prometheus.Collector
	// Version is shown in the console and the log.
	Version string
}

// Server is a running name server and its ports. Its methods may be called from any goroutine.
type Server struct {
	// NameServer takes requests from the host's actors and from plain Go code.
	NameServer *actors.NameServer

	// Each address is a host:port with the port that was bound, or empty if that part is off.
	Addr           string // For brokers and clients.
	ControllerAddr string
	HTTPAddr       string
	GatewayAddr    string

	settings *messages.Settings
	log      *zap.Logger

	listeners  listeners
	port       *remoting.Server // Nil with controllerOnly.
	controller *remoting.Server // Nil if it is off.
	gateway    *gateway.Gateway // Nil if it is off.
	handler    *web.Handler     // Nil without HTTP.

	ready      chan struct{}
	err        chan error
	httpFailed chan error
	closing    chan struct{}
	monitoring sync.WaitGroup
	hasFailed  bool     // It belongs to monitor, until that has returned.
	stops      []func() // One for each part that has started, in that order.
	closeOnce  sync.Once
}

// Start opens every port and returns. It does not wait for peers or for a Raft group, so a
// host can start several replicas in turn; wait for [Server.Ready]. The caller must call
// [Server.Close]. After an error, nothing is left running or open.
//
// If the process may open too few files for the limits on connections, Start lowers those.
func Start(config Config) (*Server, error) {
	config.Logger = cmp.Or(config.Logger, zap.NewNop())
	settings, err := config.settings()
	if err != nil {
		return nil, err
	}
	if err := checkPorts(settings, config.Logger); err != nil {
		return nil, err
	}
	fitToDescriptors(settings, config.Logger)
	s := &Server{
		settings: settings, log: config.Logger,
		ready: make(chan struct{}), err: make(chan error, 1),
		httpFailed: make(chan error, 1), closing: make(chan struct{}),
	}
	if err := s.startParts(config); err != nil {
		s.stopParts()
		return nil, err
	}
	s.monitoring.Go(s.monitor)
	s.log.Info("serving", zap.String("address", cmp.Or(s.Addr, s.ControllerAddr)),
		zap.String("kvConfigPath", s.NameServer.Settings().KVConfigPath), zap.String("version", config.Version))
	return s, nil
}

// startParts binds the ports first and lets brokers in last, so that a start which fails
// leaves the saved routes as they were.
func (s *Server) startParts(config Config) (err error) {
	s.onStop(s.listeners.close)
	if err := s.listeners.open(s.settings.Ports(), s.log); err != nil {
		return err
	}
	if err := s.spawn(config); err != nil {
		return err
	}
	if s.listeners.gateway != nil {
		if err := s.serveGateway(); err != nil {
			return err
		}
	}
	if s.listeners.controller != nil {
		if s.controller, err = remoting.ServeController(s.listeners.controller, s.NameServer, s.log); err != nil {
			return err
		}
		s.ControllerAddr = s.addressOf(s.listeners.controller)
	}
	if s.listeners.clients != nil {
		if s.port, err = remoting.Serve(s.listeners.clients, s.NameServer, s.log); err != nil {
			return err
		}
		s.Addr = s.addressOf(s.listeners.clients)
	}
	if s.listeners.http != nil {
		return s.serveHTTP(config)
	}
	return nil
}

func (s *Server) spawn(config Config) (err error) {
	parent := config.Parent
	if parent == nil {
		system := newActorSystem(s.log)
		s.onStop(system.Shutdown)
		parent = system.Root
	}
	s.NameServer, err = actors.Spawn(parent, config.forActors(s.settings))
	if err == nil {
		s.onStop(s.stopActors)
	}
	return err
}

// stopActors also closes the TCP ports and the gateway. It does so last, since a write that is
// under way needs its Raft group, and a subscriber must be told of the stop.
func (s *Server) stopActors() {
	_ = s.NameServer.Stop(context.Background()) // Only a context can fail it.
}

func (s *Server) serveGateway() error {
	g, err := gateway.Serve(s.listeners.gateway, s.NameServer, s.log)
	if err != nil {
		return fmt.Errorf("gatewayAddress: %w", err)
	}
	s.gateway, s.GatewayAddr = g, g.Addr()
	s.log.Info("serving remote actor systems, which are judged by address alone", zap.String("address", g.Addr()))
	return nil
}

// addressOf keeps bindAddress as it was written. A listener on 0.0.0.0 would report [::].
func (s *Server) addressOf(listener net.Listener) string {
	_, port, _ := net.SplitHostPort(listener.Addr().String()) // It is a TCP address.
	return net.JoinHostPort(s.settings.BindAddress, port)
}

// mainPort returns the name server's port, or with controllerOnly the controller's.
func (s *Server) mainPort() *remoting.Server { return cmp.Or(s.port, s.controller) }

func (s *Server) onStop(stop func()) { s.stops = append(s.stops, stop) }

func (s *Server) stopParts() {
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

// Started is closed once the server has stopped holding clients back for its peers to fill
// it, which takes 3 s at most. The command prints its boot line then.
func (s *Server) Started() <-chan struct{} { return s.mainPort().Started() }

// Ready is closed once /readyz would first succeed: the server answers lookups, and has
// taken its place in any Raft group that has a majority. It also waits up to 5 s to catch up
// with replicated KV, and for the controller to have a leader. It stays open if the server
// fails or is closed before that, so wait for it together with [Server.Err].
func (s *Server) Ready() <-chan struct{} { return s.ready }

// Err yields one error if the listener for clients, the controller, HTTP or the gateway dies, or if
// something other than Close stops the name server. The error names the listener, or matches
// [actors.ErrStopped]. The other parts go on, with /readyz failing, until the host calls
// Close. The channel is closed after that error, or by Close.
func (s *Server) Err() <-chan error { return s.err }

// Reload reads the access, address and TLS files again, in the background, as the command does
// on SIGHUP. A failure is logged, and leaves the old ones in force.
func (s *Server) Reload() {
	s.mainPort().Reload(func() (*messages.Settings, error) { return sources.Reload(s.settings, s.log) })
}

// Close stops the server and saves its routes. When it returns, every port and the data
// folder are free. It may be called more than once.
//
// With enableShutdownGracefully, a server that has not failed first goes on serving for
// shutdownWaitTimeSeconds with /readyz failing, so that load balancers move away.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closing)
		s.monitoring.Wait()
		s.reportNotReady()
		if wait := s.settings.ShutdownWait(); wait > 0 && !s.hasFailed {
			s.log.Info("still serving, but reporting not ready", zap.Duration("for", wait))
			time.Sleep(wait)
		}
		s.stopParts()
	})
}
