package embed

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
)

// Beyond maxHttpConnections, this many at a time get one answer and are closed.
const spareHTTPConnections = 8

type turnedAwayKey struct{}

// limitConnections applies maxHttpConnections, unless that is zero. Health checks
// are answered beyond it too, since a full server must not be taken for dead.
func limitConnections(server *http.Server, most int) {
	if most == 0 {
		return
	}
	var open atomic.Int64
	var spares []net.Conn // The latest, oldest first.
	server.ConnContext = func(ctx context.Context, socket net.Conn) context.Context {
		count := int(open.Add(1))
		server.SetKeepAlivesEnabled(count <= most*3/4) // Idle connections go first.
		if count > most {
			spares = append(spares, socket)
			if len(spares) == spareHTTPConnections {
				_ = spares[0].Close() // Silent ones must not keep a health check out.
				spares = spares[1:]
			}
		}
		return context.WithValue(ctx, turnedAwayKey{}, count > most)
	}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			open.Add(-1)
		}
	}
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if turnedAway, _ := r.Context().Value(turnedAwayKey{}).(bool); turnedAway {
			w.Header().Set("Connection", "close")
			if r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
				reason := fmt.Sprintf("the server has maxHttpConnections (%d) connections already", most)
				http.Error(w, reason, http.StatusServiceUnavailable)
				return
			}
		}
		next.ServeHTTP(w, r)
	})
}
