package web

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// resources returns what is served under /api/v1/.
func (h *Handler) resources() map[string]handlerFunc {
	return map[string]handlerFunc{
		"overview":         withHealth(h, h.overview),
		"health":           withHealth(h, wholeHealth),
		"health/{kind}":    withHealth(h, problemPage),
		"clusters":         jsonHandler(h.clusters),
		"groups":           jsonHandler(h.groups),
		"brokers":          jsonHandler(h.brokers),
		"topics":           jsonHandler(h.topics),
		"namespaces":       jsonHandler(h.namespaces),
		"kv":               jsonHandler(h.kv),
		"keys":             jsonHandler(h.keys),
		"value":            jsonHandler(h.value),
		"history":          jsonHandler(h.history),
		"peers":            jsonHandler(h.peers),
		"controller":       jsonHandler(h.controller),
		"topics/{name...}": h.replyTo(explainRoute),
		"missing-topics":   h.replyTo(listMissingTopics),
		"clients":          h.replyTo(listClients),
		"audit":            h.audit,
		"events":           h.events,
	}
}

func unknownResource(w *response, _ *http.Request) {
	writeError(w, messages.ErrNotFound.With("under /api/v1/ are overview, health, health/KIND, clusters, groups, "+
		"brokers, topics, topics/NAME, missing-topics, namespaces, kv, keys, value, clients, audit, history, peers, "+
		"controller, master and events"))
}

// ask answers a read from the published state, and adds what comes from the addressFile.
func ask[R messages.Reply](h *Handler, request messages.Request) (R, error) {
	answer, err := kit.ResultOf(h.policy.Query(h.ns.Query, request, nil))
	reply, _ := answer.(R) // It is nil after an error.
	return reply, err
}

// replyTo serves the name server's reply to a request, as it is.
func (h *Handler) replyTo(request func(*query) messages.Request) handlerFunc {
	return jsonHandler(func(q *query) (messages.Reply, error) { return ask[messages.Reply](h, request(q)) })
}

func explainRoute(q *query) messages.Request {
	return &messages.ExplainRoute{Topic: q.PathValue("name"), Zone: q.Get("zone"), As: q.Get("as")}
}

func listMissingTopics(q *query) messages.Request { return &messages.ListMissingTopics{Page: q.page()} }

func listClients(q *query) messages.Request {
	kind := messages.ClientKind(q.Get("kind"))
	if kind != "" && !slices.Contains(messages.ClientKinds(), kind) {
		q.reject("kind", string(kind), fmt.Sprint("one of ", messages.ClientKinds()))
	}
	return &messages.ListClients{Page: q.page(), Kind: kind}
}

func (h *Handler) peers(q *query) (*messages.Status, error) { return h.ns.GetStatus(q.Context()) }

func (h *Handler) controller(q *query) (*messages.ControllerStatus, error) {
	if !h.hasController {
		return nil, messages.ErrNotFound.With("the controller is off")
	}
	return h.ns.GetControllerStatus(q.Context())
}
