package web

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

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
	// Unheard says that LastSeen is only when a restart, or a peer's loss, made it provisional.
	Unheard bool `json:"unheard"`
}

func liveBrokers(view *routing.View) []liveBroker {
	brokers := []liveBroker{}
	for _, b := range view.Brokers() {
		key := routing.BrokerKey{Cluster: b.Cluster, Addr: b.Addr}
		lease, _ := view.Lease(key)
		if b.Via != "" { // Its peer times it, and passes on no heartbeats.
			lease.LastSeen = time.Now()
		}
		age := time.Since(lease.LastSeen).Round(time.Millisecond).Seconds()
		brokers = append(brokers, liveBroker{b, lease.LastSeen, age, b.Via == "" && view.LastHeard(key).IsZero()})
	}
	return brokers
}

func (h *Handler) brokers(*http.Request) (map[string][]liveBroker, error) {
	return map[string][]liveBroker{"brokers": liveBrokers(h.ns.View())}, nil
}

type liveGroup struct {
	messages.GroupState
	Brokers []liveBroker `json:"brokers"`
}

type groupPage struct {
	*messages.Fleet
	Groups []liveGroup `json:"groups"`
	Total  int         `json:"total"`
}

func (h *Handler) groups(r *http.Request) (*groupPage, error) {
	page, err := pageOf(r)
	if err != nil {
		return nil, err
	}
	fleet, err := ask[*messages.Fleet](h, &messages.GetFleet{})
	if err != nil {
		return nil, err
	}
	states, total := messages.Select(page, fleet.Groups, func(g messages.GroupState) []string {
		texts := []string{g.Name, g.Cluster, g.Zone}
		for _, m := range g.Members {
			texts = append(texts, m.Addr)
		}
		return texts
	})
	byGroup, reply := map[string][]liveBroker{}, &groupPage{fleet, []liveGroup{}, total}
	for _, b := range liveBrokers(h.ns.View()) {
		byGroup[b.Group] = append(byGroup[b.Group], b)
	}
	for _, state := range states {
		reply.Groups = append(reply.Groups, liveGroup{state, append([]liveBroker{}, byGroup[state.Name]...)})
	}
	return reply, nil
}

// history is the part of the audit trail that is about brokers.
func (h *Handler) history(*http.Request) (map[string][]messages.AuditEntry, error) {
	const length = 200
	audit, err := ask[*messages.Audit](h, &messages.ListAudit{Page: messages.Page{Limit: length}, Kinds: []messages.AuditKind{messages.AuditJoined, messages.AuditLeft}})
	if err != nil {
		return nil, err
	}
	return map[string][]messages.AuditEntry{"history": audit.Entries}, nil
}
