package web

import (
	"cmp"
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
	Total  int      `json:"total"` // It counts the matches on all pages.
	Offset int      `json:"offset"`
	Limit  int      `json:"limit"`
}

func (h *Handler) topics(q *query) (topicPage, error) {
	page := q.page()
	unwritable, err := strconv.ParseBool(cmp.Or(q.Get("unwritable"), "false"))
	if err != nil {
		q.reject("unwritable", q.Get("unwritable"), "true or false")
	}
	filter := messages.FindTopics{Cluster: q.Get("cluster"), Group: q.Get("group"), Unwritable: unwritable}
	names, err := h.sortedTopics(filter)
	shown, total := selectNames(page, names)
	return topicPage{shown, total, page.Offset, page.Limit}, err
}
