package web

import (
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

type namespacePage struct {
	Namespaces []string `json:"namespaces"`
	Total      int      `json:"total"`
}

func (h *Handler) namespaces(r *http.Request) (reply namespacePage, err error) {
	page, err := pageOf(r)
	if err != nil {
		return reply, err
	}
	if !r.URL.Query().Has("limit") {
		page.Limit = math.MaxInt
	}
	names, err := h.ns.ListNamespaces(r.Context())
	reply.Namespaces, reply.Total = messages.Select(page, names, itself)
	return reply, err
}

type kvDump struct {
	Namespaces map[string]map[string]string `json:"namespaces"`
}

func (h *Handler) kv(r *http.Request) (dump kvDump, err error) {
	names := r.URL.Query()["namespace"]
	if len(names) == 0 {
		names, err = h.ns.ListNamespaces(r.Context())
	}
	dump.Namespaces = map[string]map[string]string{}
	for _, name := range names {
		if dump.Namespaces[name], err = h.ns.ListKV(r.Context(), name); err != nil {
			break
		}
	}
	return dump, err
}

type keyPage struct {
	Keys  []keyPreview `json:"keys"`
	Total int          `json:"total"`
}

type keyPreview struct {
	Key   string `json:"key"`
	Start string `json:"start"` // Of the value.
	Bytes int    `json:"bytes"` // Of all of it.
	IsCut bool   `json:"isCut"`
}

func (h *Handler) keys(r *http.Request) (reply keyPage, err error) {
	const previewBytes = 160
	page, err := pageOf(r)
	if err != nil {
		return reply, err
	}
	values, err := h.ns.ListKV(r.Context(), r.URL.Query().Get("namespace"))
	keys, total := messages.Select(page, slices.Sorted(maps.Keys(values)), itself)
	reply = keyPage{[]keyPreview{}, total}
	for _, key := range keys {
		value := values[key]
		reply.Keys = append(reply.Keys, keyPreview{key, strings.ToValidUTF8(value[:min(len(value), previewBytes)], ""), len(value), len(value) > previewBytes})
	}
	return reply, err
}

func (h *Handler) value(r *http.Request) (map[string]string, error) {
	value, err := h.ns.GetKV(r.Context(), r.URL.Query().Get("namespace"), r.URL.Query().Get("key"))
	return map[string]string{"value": value}, err
}
