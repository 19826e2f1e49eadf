package web

import (
	"slices"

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
	// Obstacles says why producers cannot write to some of these topics, if the request has explain=true.
	Obstacles map[string][]messages.Obstacle `json:"obstacles,omitempty"`
}

func (h *Handler) topics(q *query) (topicPage, error) {
	page := q.page()
	names, err := h.sortedTopics(messages.FindTopics{
		Cluster: q.Get("cluster"), Group: q.Get("group"),
		Unwritable: q.flag("unwritable"), Stranded: q.flag("stranded"),
	})
	reply := topicPage{Offset: page.Offset, Limit: page.Limit, Obstacles: map[string][]messages.Obstacle{}}
	reply.Topics, reply.Total = selectNames(page, names)
	if q.flag("explain") {
		for _, topic := range reply.Topics {
			route, err := ask[*messages.RouteReport](h, &messages.ExplainRoute{Topic: topic})
			if err == nil && !route.Writable {
				reply.Obstacles[topic] = obstaclesOf(route)
			}
		}
	}
	return reply, err
}

func obstaclesOf(route *messages.RouteReport) (obstacles []messages.Obstacle) {
	for _, verdict := range route.Verdicts {
		obstacles = append(obstacles, verdict.Obstacle)
	}
	slices.Sort(obstacles)
	return slices.Compact(obstacles)
}
