package embed

import (
	"context"
	"fmt"
	"net"
	"net/http"

	"github.com/actor-namesrv/namesrv/remoting/internal/limits"
)

type isRefusedKey struct{}

// limitConnections applies maxHttpConnections, unless that is zero. A connection beyond it gets one
// answer, and health checks succeed there too, since a full server must not be taken for dead.
func limitConnections(server *http.Server, most int) {
	if most == 0 {
		return
	}
	// All are counted here, since net/http does not say which kind a closed one was.
	connections := limits.NewConnections(0, limits.SpareHTTPConnections)
	server.ConnContext = func(ctx context.Context, socket net.Conn) context.Context {
		connections.Admit()
		count := connections.Count()
		server.SetKeepAlivesEnabled(count <= most*3/4) // Idle connections go first.
		if count > most {
			connections.KeepAsSpare(func() { _ = socket.Close() })
		}
		return context.WithValue(ctx, isRefusedKey{}, count > most)
	}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			connections.Leave()
		}
	}
	next := server.Handler
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isRefused, _ := r.Context().Value(isRefusedKey{}).(bool); isRefused {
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
