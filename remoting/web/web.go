// Package web is a name server's read-only HTTP side: health checks, Prometheus
// metrics, a JSON API, an event stream and a console.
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
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
	"github.com/actor-namesrv/namesrv/remoting/internal/security"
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
	// Controller, if set, is the controller's port. The console then also names the callers
	// that it has refused: a broker which cannot reach it never gets as far as registering.
	Controller *remoting.Server
	// Version is shown in the console.
	Version string
}

// Handler serves one name server over HTTP. Its links and redirects are relative,
// so it works under any prefix that [http.StripPrefix] removes.
type Handler struct {
	ns             *actors.NameServer
	server         *remoting.Server // Nil without TCP.
	controllerPort *remoting.Server // Nil unless the host has named it.
	mux            *http.ServeMux

	version       string
	hasController bool

	hostNames []string
	access    *security.Access // It is that of the server, if there is one.

	share        *limits.Share
	stallTimeout time.Duration
	encoding     chan struct{} // Has an item while a stream encodes routes.
	slowReaders  atomic.Uint64

	topicIndex atomic.Pointer[topicIndex]
	streams    atomic.Int64
	draining   atomic.Bool

	closed     context.Context
	close      context.CancelFunc
	goroutines sync.WaitGroup
}

// New returns the handler for ns. The server is the one that serves ns over
// TCP; its access rules apply here too.
//
// The server may be nil. The handler then applies trustedNetworks itself, or reads the
// accessFile of ns, and again when it changes. Until that file has loaded, all but
// the probes is refused; call [remoting.Check] first to get the reason as an error. After a
// later failure the old rules stay in force, and namesrv_reload_failing is 1.
func New(ns *actors.NameServer, server *remoting.Server, config Config) *Handler {
	settings := ns.Settings()
	h := &Handler{
		ns: ns, server: server, controllerPort: config.Controller, mux: http.NewServeMux(), hostNames: strings.Fields(config.HostNames), encoding: make(chan struct{}, 1),
		version: config.Version, hasController: settings.EnableControllerInNamesrv,
		share: limits.NewShare(settings.MaxBufferedBytes / limits.HTTPPart), stallTimeout: time.Duration(settings.StallTimeoutSeconds) * time.Second,
	}
	h.closed, h.close = context.WithCancel(context.Background())
	if server != nil {
		h.access = server.Policy().Access
	} else {
		h.access, _ = security.LoadAccess(settings, zap.NewNop()) // It refuses everybody until the file is mended.
		h.goroutines.Go(func() { h.access.Follow(h.closed) })
	}

	h.mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) { report(w, h.health(r.Context())) })
	h.mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) { report(w, h.readiness()) })
	console, _ := fs.Sub(embedded, "console") // The name is valid.
	pages := map[string]handlerFunc{
		"/": plain(http.FileServerFS(console)), "/metrics": plain(h.metricsPage(config.Metrics)),
		"/api/": jsonHandler(unknownResource), "/debug/pprof/": plain(config.Profiler),
	}
	for name, handler := range h.resources() {
		pages["/api/v1/"+name] = handler
	}
	for pattern, handler := range pages {
		if handler != nil {
			h.mux.Handle("GET "+pattern, h.restricted(handler))
		}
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
func (h *Handler) Drain() { h.draining.Store(true) }

// Close ends the event streams and the handler's own goroutines.
func (h *Handler) Close() {
	h.close()
	h.goroutines.Wait()
}

func (h *Handler) health(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	return h.ns.Healthy(ctx)
}

func (h *Handler) readiness() error {
	if h.draining.Load() {
		return errors.New("shutting down")
	}
	if !h.access.Loaded() {
		return errNoRules
	}
	return h.ns.Ready()
}

func report(w http.ResponseWriter, problem error) {
	if problem != nil {
		http.Error(w, problem.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
