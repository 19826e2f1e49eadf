// Package web is a name server's read-only HTTP side: health checks, Prometheus metrics, a JSON
// API, an event stream and a console. It is for a host that has an HTTP server of its own;
// [github.com/actor-namesrv/namesrv/remoting/embed.Start] serves all this by itself.
//
// [New] returns a [Handler] to mount under any prefix. Give the [http.Server] our [ConnContext], and
// limit its connections, since the handler limits only the memory of its replies. When you shut
// down, call [Handler.Close], or open event streams will hold up [http.Server.Shutdown].
//
// The name server's access rules judge each request by its RemoteAddr and its TLS. For the metrics
// alone, register [Handler.Metrics]. docs/operations.md and docs/formats.md list the paths.
package web

import (
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/policy"
)

//go:embed console
var embedded embed.FS

const (
	healthTimeout = 2 * time.Second
	// The page runs its own script and nothing else, whatever a name contains.
	contentPolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)

// Config configures [New].
type Config struct {
	// Profiler, if set, serves /debug/pprof/.
	Profiler http.Handler
	// Metrics, if set, is served at /metrics beside the name server's own.
	Metrics prometheus.Collector
	// HostNames lists, with spaces between, the names that a request to a loopback
	// address may have in its Host header, beside localhost and IP addresses: that
	// of a proxy on the same machine, say. Other names are refused there, against
	// DNS rebinding. Case and ports are ignored, and there are no wildcards.
	HostNames string
	// Version is shown in the console.
	Version string
}

// Handler serves one name server over HTTP. Its links and redirects are relative,
// so it works under any prefix that [http.StripPrefix] removes.
type Handler struct {
	ns     *actors.NameServer
	server *remoting.Server // It is nil without TCP.
	policy *policy.Policy
	mux    *http.ServeMux

	version       string
	hasController bool
	hostNames     []string

	memory       *limits.Share
	streams      *limits.Connections
	stallTimeout time.Duration
	slowReaders  atomic.Uint64

	mastersWaits   singleflight.Group // The checks that wait for a change share one request to the leader.
	examinations   singleflight.Group
	trailReads     *semaphore.Weighted // It is a semaphore of memory.
	topicIndex     atomic.Pointer[topicIndex]
	isShuttingDown atomic.Bool
	closed         context.Context
	close          context.CancelFunc
}

// New returns the handler for ns, whose access rules apply here too. The server is one that serves
// ns over TCP, or nil. The handler shows its address and its metrics, and is not ready once its
// listener has ended.
//
// Without a server, nobody may have read the accessFile yet. Until that has loaded, all but the
// health checks is refused, and the logger of ns says why.
func New(ns *actors.NameServer, server *remoting.Server, config Config) *Handler {
	settings := ns.Settings()
	rules, err := policy.Open(ns, policy.AccessOnly, nil)
	if err != nil && !rules.HasRules() {
		ns.Backend().Family.Log.Error("HTTP refuses everybody until this is mended", zap.Error(err))
	}
	h := &Handler{
		ns: ns, server: server, policy: rules, mux: http.NewServeMux(),
		version: config.Version, hasController: settings.EnableControllerInNamesrv,
		hostNames: strings.Fields(config.HostNames),
		memory:    limits.ForHTTP(settings), streams: limits.NewConnections(maxStreams, 0),
		stallTimeout: limits.StallTimeout(settings), trailReads: semaphore.NewWeighted(2),
	}
	h.closed, h.close = context.WithCancel(context.Background())

	h.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { report(w, h.health(r.Context())) })
	h.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { report(w, h.readiness()) })
	console, _ := fs.Sub(embedded, "console") // The name is valid.
	h.serveTo(messages.RoleRead, "/", plain(http.FileServerFS(console)))
	h.serveTo(messages.RoleRead, "/metrics", plain(h.metricsPage(config.Metrics)))
	h.serveTo(messages.RoleRead, "/api/", unknownResource)
	h.serveTo(messages.RoleLookup, "/api/v1/master", h.checkMaster)
	h.serveTo(messages.RoleLookup, "/rocketmq/", plain(http.HandlerFunc(h.listNameServers)))
	for name, handler := range h.resources() {
		h.serveTo(messages.RoleRead, "/api/v1/"+name, handler)
	}
	if config.Profiler != nil {
		h.serveTo(messages.RoleRead, "/debug/pprof/", plain(config.Profiler))
	}
	return h
}

// ServeHTTP implements [http.Handler].
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Cache-Control", "no-store")
	h.mux.ServeHTTP(belowPrefix(w, r))
}

// ConnContext is for the field of that name in [http.Server]. Without it, on Linux,
// a client that reads slowly can be taken for one that does not read.
func ConnContext(ctx context.Context, socket net.Conn) context.Context {
	limits.LimitUnsent(socket)
	return ctx
}

// Drain makes /readyz fail from now on, so that load balancers move away.
func (h *Handler) Drain() { h.isShuttingDown.Store(true) }

// Close ends the event streams.
func (h *Handler) Close() { h.close() }

func (h *Handler) health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	return h.ns.Healthy(ctx)
}

func (h *Handler) readiness() error {
	if h.isShuttingDown.Load() {
		return errors.New("shutting down")
	}
	if !h.policy.HasRules() {
		return errNoRules
	}
	if err := h.ns.Ready(); err != nil || h.server == nil {
		return err
	}
	return h.server.Err()
}

func report(w http.ResponseWriter, problem error) {
	if problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
