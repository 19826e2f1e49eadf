package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/set"
)

// peerTimeout lets a peer wait a second for the controller, and ends before the console loses patience.
const peerTimeout = 1700 * time.Millisecond

// servers returns this server and its peers, in the order of their addresses.
func (h *Handler) servers() (servers []set.Server) {
	askers := h.ns.Backend().Replica.Peers()
	for _, addr := range slices.Sorted(maps.Keys(askers)) {
		servers = append(servers, set.Server{Addr: addr, API: askers[addr]})
	}
	servers = append(servers, set.Server{Addr: h.ownName(), API: h.askSelf})
	slices.SortFunc(servers, func(a, b set.Server) int { return strings.Compare(a.Addr, b.Addr) })
	return servers
}

// ownName prefers the address by which the peers know this server.
func (h *Handler) ownName() string {
	status, _ := h.ns.Query(&messages.GetStatus{}).(*messages.Status) // It is never refused.
	for _, peer := range status.Peers {
		if peer.State == messages.PeerSelf {
			return peer.Addr
		}
	}
	if h.server == nil {
		return "this server"
	}
	return h.server.Addr().String()
}

// askSelf adds to this server's health that HTTP has been told of a shutdown.
func (h *Handler) askSelf(_ context.Context, request messages.Request) (messages.Reply, error) {
	reply, err := ask[messages.Reply](h, request)
	if report, isHealth := reply.(*messages.ServerHealth); isHealth && report.IsReady {
		if cause := h.readiness(); cause != nil {
			report.IsReady = false
			report.Problems.Add(messages.ProblemNotReady, messages.Case{Detail: cause.Error()})
		}
	}
	return reply, err
}

// withHealth waits for the peers before the reply takes its turn, so that a slow peer holds up no other
// reply. Requests that arrive meanwhile share the answer, and must not change it.
func withHealth[T any](h *Handler, answer func(*query, *messages.Health) (T, error)) handlerFunc {
	examine := func() (any, error) {
		ctx, cancel := context.WithTimeout(h.closed, peerTimeout)
		defer cancel()
		return set.Examine(ctx, h.servers()).Verdict(), nil
	}
	return func(w *response, r *http.Request) {
		shared, _, _ := h.examinations.Do("", examine)
		health, _ := shared.(*messages.Health) // It always is one.
		jsonHandler(func(q *query) (T, error) { return answer(q, health) })(w, r)
	}
}

// audit gives this server's trail or, with servers=all, that of the whole set.
func (h *Handler) audit(w *response, r *http.Request) {
	q := newQuery(r)
	request := listAudit(q)
	if which := q.Get("servers"); which != "" && which != "all" {
		q.reject("servers", which, "all")
	}
	switch {
	case q.err != nil:
		writeError(w, q.err)
	case q.Get("servers") == "":
		h.replyTo(func(*query) messages.Request { return request })(w, r)
	default:
		// Each such request holds up to a whole trail from each server, so only a few run at once.
		if h.trailReads.Acquire(r.Context(), 1) != nil {
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), peerTimeout)
		trail := set.Audit(ctx, h.servers(), *request)
		cancel()
		h.trailReads.Release(1)
		jsonHandler(func(*query) (*set.Trail, error) { return trail, nil })(w, r)
	}
}

// listAudit takes the parameter kind any number of times, each with a list of kinds.
func listAudit(q *query) *messages.ListAudit {
	request, known := &messages.ListAudit{Page: q.page()}, messages.AuditKinds()
	for name := range strings.SplitSeq(strings.Join(q.Values["kind"], ","), ",") {
		if kind := messages.AuditKind(name); slices.Contains(known, kind) {
			request.Kinds = append(request.Kinds, kind)
		} else if name != "" {
			q.reject("kind", name, fmt.Sprint("one of ", known))
		}
	}
	return request
}
