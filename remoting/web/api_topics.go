package web

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
)

// topicIndex spares each keystroke in the console a sort of all topics.
type topicIndex struct {
	revision uint64
	names    []string
}

func (h *Handler) sortedTopics(filter messages.FindTopics) ([]string, error) {
	if filter != (messages.FindTopics{}) {
		list, err := ask[*messages.TopicList](h, &filter)
		if err != nil {
			return nil, err
		}
		return list.Topics, nil
	}
	view, index := h.ns.View(), h.topicIndex.Load()
	if index == nil || index.revision != view.Revision() {
		index = &topicIndex{view.Revision(), slices.Sorted(view.Topics())}
		h.topicIndex.Store(index)
	}
	return index.names, nil
}

type topicPage struct {
	Topics []string `json:"topics"`
	Total  int      `json:"total"` // That match, on all pages.
	Offset int      `json:"offset"`
	Limit  int      `json:"limit"`
}

func (h *Handler) topics(r *http.Request) (*topicPage, error) {
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	unwritable, err := strconv.ParseBool(cmp.Or(query.Get("unwritable"), "false"))
	if err != nil {
		return nil, badRequest(fmt.Sprintf("unwritable is %.40q, but must be true or false", query.Get("unwritable")))
	}
	names, err := h.sortedTopics(messages.FindTopics{Cluster: query.Get("cluster"), Group: query.Get("group"), Unwritable: unwritable})
	shown, total := messages.Select(page, names, itself)
	return &topicPage{shown, total, page.Offset, page.Limit}, err
}

func (h *Handler) route(r *http.Request) (*messages.RouteReport, error) {
	query := r.URL.Query()
	return ask[*messages.RouteReport](h, &messages.ExplainRoute{Topic: r.PathValue("name"), Zone: query.Get("zone"), As: query.Get("as")})
}
