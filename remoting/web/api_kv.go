package web

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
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
	Namespace string `json:"namespace"`
	Key       string `json:"key"`
	Start     string `json:"start"` // It is the start of the value.
	Bytes     int    `json:"bytes"` // It is the length of the whole value.
	IsCut     bool   `json:"isCut"`
}

// keys looks in every namespace, unless the request names one.
func (h *Handler) keys(q *query) (keyPage, error) {
	const previewBytes = 160
	dump, err := h.kv(q)
	page := q.page()
	var found []keyPreview
	for namespace, values := range dump.Namespaces {
		for key := range values {
			if page.Matches(key) {
				found = append(found, keyPreview{Namespace: namespace, Key: key})
			}
		}
	}
	slices.SortFunc(found, func(a, b keyPreview) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Key, b.Key))
	})
	shown, total := messages.Select(messages.Page{Offset: page.Offset, Limit: page.Limit}, found, nil)
	for i, k := range shown {
		value := dump.Namespaces[k.Namespace][k.Key]
		// The cut may split a character.
		shown[i].Start = strings.ToValidUTF8(value[:min(len(value), previewBytes)], "")
		shown[i].Bytes, shown[i].IsCut = len(value), len(value) > previewBytes
	}
	return keyPage{shown, total}, err
}

func (h *Handler) value(q *query) (map[string]string, error) {
	value, err := h.ns.GetKV(q.Context(), q.Get("namespace"), q.Get("key"))
	return map[string]string{"value": value}, err
}
