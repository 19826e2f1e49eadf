package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

func (h *Handler) resources() map[string]handlerFunc {
	return map[string]handlerFunc{
		"overview":         jsonHandler(h.overview),
		"clusters":         jsonHandler(h.clusters),
		"groups":           jsonHandler(h.groups),
		"brokers":          jsonHandler(h.brokers),
		"topics":           jsonHandler(h.topics),
		"topics/{name...}": jsonHandler(h.route),
		"missing-topics":   jsonHandler(h.missingTopics),
		"namespaces":       jsonHandler(h.namespaces),
		"kv":               jsonHandler(h.kv),
		"keys":             jsonHandler(h.keys),
		"value":            jsonHandler(h.value),
		"clients":          jsonHandler(h.clients),
		"audit":            jsonHandler(h.audit),
		"history":          jsonHandler(h.history),
		"peers":            jsonHandler(h.peers),
		"controller":       jsonHandler(h.controller),
		"events":           h.events,
	}
}

func unknownResource(*http.Request) (struct{}, error) {
	return struct{}{}, messages.ErrNotFound.With("under /api/v1/ are overview, clusters, groups, brokers, topics, topics/NAME, missing-topics, " +
		"namespaces, kv, keys, value, clients, audit, history, peers, controller and events")
}

// ask adds what comes from the addressFile to the owner's reply.
func ask[R messages.Reply](h *Handler, request messages.Request) (reply R, err error) {
	switch answer := h.policy.Query(h.ns.Query, request, nil).(type) {
	case *messages.Error:
		return reply, answer
	case R:
		return answer, nil
	}
	return reply, fmt.Errorf("%T got no reply of its kind", request)
}

// pageOf reads search, offset and limit. A limit of 0 is the default one.
func pageOf(r *http.Request) (page messages.Page, err error) {
	var badLimit error
	page.Search = r.URL.Query().Get("search")
	page.Offset, err = number(r, "offset", math.MaxInt32)
	page.Limit, badLimit = number(r, "limit", messages.MaxPageSize)
	page.Limit = cmp.Or(page.Limit, messages.DefaultPageSize)
	return page, cmp.Or(err, badLimit)
}

func itself(name string) []string { return []string{name} }

func number(r *http.Request, name string, most int) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.Atoi(cmp.Or(text, "0"))
	if err != nil || n < 0 || n > most {
		return 0, badRequest(fmt.Sprintf("%s is %.40q, but must be a whole number from 0 to %d", name, text, most))
	}
	return n, nil
}

func (h *Handler) peers(r *http.Request) (*messages.Status, error) {
	return h.ns.GetStatus(r.Context())
}

func (h *Handler) controller(r *http.Request) (*messages.ControllerStatus, error) {
	if !h.hasController {
		return nil, messages.ErrNotFound.With("the controller is off")
	}
	return h.ns.GetControllerStatus(r.Context())
}

func (h *Handler) clients(r *http.Request) (*messages.Clients, error) {
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	return ask[*messages.Clients](h, &messages.ListClients{Page: page})
}

func (h *Handler) missingTopics(r *http.Request) (*messages.MissingTopics, error) {
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	return ask[*messages.MissingTopics](h, &messages.ListMissingTopics{Page: page})
}

func (h *Handler) audit(r *http.Request) (*messages.Audit, error) {
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	var kinds []messages.AuditKind
	for _, kind := range strings.FieldsFunc(strings.Join(r.URL.Query()["kind"], ","), func(c rune) bool { return c == ',' }) {
		if kinds = append(kinds, messages.AuditKind(kind)); !slices.Contains(messages.AuditKinds(), messages.AuditKind(kind)) {
			return nil, badRequest(fmt.Sprintf("kind is %.40q, but must be one of %v", kind, messages.AuditKinds()))
		}
	}
	return ask[*messages.Audit](h, &messages.ListAudit{Page: page, Kinds: kinds})
}
