package web

import (
	"maps"
	"math"
	"slices"
	"strings"
)

type namespacePage struct {
	Namespaces []string `json:"namespaces"`
	Total      int      `json:"total"`
}

// namespaces lists them all, unless the request has a limit.
func (h *Handler) namespaces(q *query) (namespacePage, error) {
	page := q.page()
	if !q.Has("limit") {
		page.Limit = math.MaxInt
	}
	names, err := h.ns.ListNamespaces(q.Context())
	shown, total := selectNames(page, names)
	return namespacePage{shown, total}, err
}

type kvDump struct {
	Namespaces map[string]map[string]string `json:"namespaces"`
}

func (h *Handler) kv(q *query) (dump kvDump, err error) {
	names := q.Values["namespace"]
	if len(names) == 0 {
		names, err = h.ns.ListNamespaces(q.Context())
	}
	dump.Namespaces = map[string]map[string]string{}
	for _, name := range names {
		if dump.Namespaces[name], err = h.ns.ListKV(q.Context(), name); err != nil {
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
	Start string `json:"start"` // It is the start of the value.
	Bytes int    `json:"bytes"` // It is the length of the whole value.
	IsCut bool   `json:"isCut"`
}

func (h *Handler) keys(q *query) (keyPage, error) {
	const previewBytes = 160
	values, err := h.ns.ListKV(q.Context(), q.Get("namespace"))
	keys, total := selectNames(q.page(), slices.Sorted(maps.Keys(values)))
	previews := []keyPreview{}
	for _, key := range keys {
		length := len(values[key])
		start := strings.ToValidUTF8(values[key][:min(length, previewBytes)], "") // The cut may split a character.
		previews = append(previews, keyPreview{key, start, length, length > previewBytes})
	}
	return keyPage{previews, total}, err
}

func (h *Handler) value(q *query) (map[string]string, error) {
	value, err := h.ns.GetKV(q.Context(), q.Get("namespace"), q.Get("key"))
	return map[string]string{"value": value}, err
}
