package web

import (
	"cmp"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

type cluster struct {
	Name   string           `json:"name"`
	Groups []messages.Group `json:"groups"`
}

func (h *Handler) clusters(*query) (map[string][]cluster, error) {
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
	// Unheard says that this server has never heard from the broker. LastSeen is then the time
	// of the restart, or of the loss of the peer, that made the broker provisional.
	Unheard bool `json:"unheard"`
}

func liveBrokers(view *routing.View) []liveBroker {
	brokers := []liveBroker{}
	for _, b := range view.Brokers() {
		key := routing.BrokerKey{Cluster: b.Cluster, Addr: b.Addr}
		lease, _ := view.Lease(key)
		if b.Via != "" { // Only a peer gets its heartbeats, and that peer will say if they stop.
			lease.LastSeen = time.Now()
		}
		age := time.Since(lease.LastSeen).Round(time.Millisecond).Seconds()
		isUnheard := b.Via == "" && view.LastHeard(key).IsZero()
		brokers = append(brokers, liveBroker{b, lease.LastSeen, age, isUnheard})
	}
	return brokers
}

func (h *Handler) brokers(*query) (map[string][]liveBroker, error) {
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

func (h *Handler) groups(q *query) (*groupPage, error) {
	fleet, err := ask[*messages.Fleet](h, &messages.GetFleet{})
	if err != nil {
		return nil, err
	}
	states, total := messages.Select(q.page(), fleet.Groups, func(g messages.GroupState) []string {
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
func (h *Handler) history(*query) (map[string][]messages.AuditEntry, error) {
	const length = 200
	audit, err := ask[*messages.Audit](h, &messages.ListAudit{
		Page:  messages.Page{Limit: length},
		Kinds: []messages.AuditKind{messages.AuditJoined, messages.AuditLeft},
	})
	if err != nil {
		return nil, err
	}
	return map[string][]messages.AuditEntry{"history": audit.Entries}, nil
}
