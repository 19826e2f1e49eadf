package web

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	defaultPageSize = 100
	maxPageSize     = 10000
)

func unknownResource(*http.Request) (struct{}, error) {
	return struct{}{}, messages.ErrNotFound.With("under /api/v1/ are clusters, brokers, peers, controller, history, topics, topics/NAME, namespaces, kv and events")
}

type cluster struct {
	Name   string           `json:"name"`
	Groups []messages.Group `json:"groups"`
}

func (h *Handler) clusters(*http.Request) (map[string][]cluster, error) {
	groups, clusters := h.ns.View().Groups(), []cluster{}
	slices.SortStableFunc(groups, func(a, b messages.Group) int { return cmp.Compare(a.Cluster, b.Cluster) })
	for i, g := range groups {
		if i == 0 || g.Cluster != groups[i-1].Cluster {
			clusters = append(clusters, cluster{Name: g.Cluster})
		}
		last := &clusters[len(clusters)-1]
		last.Groups = append(last.Groups, g)
	}
	return map[string][]cluster{"clusters": clusters}, nil
}

type liveBroker struct {
	messages.Broker
	LastSeen     time.Time `json:"lastSeen"`
	HeartbeatAge float64   `json:"heartbeatAgeSeconds"`
}

func liveBrokers(view *routing.View) []liveBroker {
	brokers := []liveBroker{}
	for _, b := range view.Brokers() {
		lease, _ := view.Lease(routing.BrokerKey{Cluster: b.Cluster, Addr: b.Addr})
		if b.Via != "" { // Its peer times it, and passes on no heartbeats.
			lease.LastSeen = time.Now()
		}
		brokers = append(brokers, liveBroker{b, lease.LastSeen, time.Since(lease.LastSeen).Round(time.Millisecond).Seconds()})
	}
	return brokers
}

func (h *Handler) brokers(*http.Request) (map[string][]liveBroker, error) {
	return map[string][]liveBroker{"brokers": liveBrokers(h.ns.View())}, nil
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

// topicIndex spares each keystroke in the console a sort of all topics.
type topicIndex struct {
	revision uint64
	names    []string
}

func (h *Handler) sortedTopics() []string {
	view, index := h.ns.View(), h.topicIndex.Load()
	if index == nil || index.revision != view.Revision() {
		index = &topicIndex{view.Revision(), slices.Sorted(view.Topics())}
		h.topicIndex.Store(index)
	}
	return index.names
}

type topicPage struct {
	Topics []string `json:"topics"`
	Total  int      `json:"total"` // That match, on all pages.
	Offset int      `json:"offset"`
	Limit  int      `json:"limit"`
}

func (h *Handler) topics(r *http.Request) (page topicPage, err error) {
	if page.Offset, err = number(r, "offset", 0, math.MaxInt32); err != nil {
		return page, err
	}
	if page.Limit, err = number(r, "limit", defaultPageSize, maxPageSize); err != nil {
		return page, err
	}
	search := strings.ToLower(r.URL.Query().Get("search"))
	page.Topics = []string{}
	for _, name := range h.sortedTopics() {
		if search != "" && !strings.Contains(strings.ToLower(name), search) {
			continue
		}
		if page.Total++; page.Total > page.Offset && len(page.Topics) < page.Limit {
			page.Topics = append(page.Topics, name)
		}
	}
	return page, nil
}

func number(r *http.Request, name string, fallback, most int) (int, error) {
	text := r.URL.Query().Get(name)
	n, err := strconv.Atoi(cmp.Or(text, strconv.Itoa(fallback)))
	if err != nil || n < 0 || n > most {
		return 0, badRequest(fmt.Sprintf("%s is %.40q, but must be a whole number from 0 to %d", name, text, most))
	}
	return n, nil
}

func (h *Handler) route(r *http.Request) (*messages.Route, error) {
	return h.ns.GetZoneRoute(r.Context(), r.PathValue("name"), r.URL.Query().Get("zone"))
}

func (h *Handler) namespaces(r *http.Request) (map[string][]string, error) {
	names, err := h.ns.ListNamespaces(r.Context())
	return map[string][]string{"namespaces": append([]string{}, names...)}, err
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
