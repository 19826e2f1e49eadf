package web

import (
	"cmp"
	"fmt"
	"math"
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
	States  []messages.ProblemKind `json:"states"`
	Brokers []liveBroker           `json:"brokers"`
}

type groupPage struct {
	*messages.Fleet
	Groups []liveGroup `json:"groups"`
	Total  int         `json:"total"`
	// States counts the groups in each state, whatever was searched for.
	States map[messages.ProblemKind]int `json:"states"`
}

// anyState asks for all groups, also those that have no broker.
const anyState = "any"

// groups lists those that have a broker, unless the request names a state.
func (h *Handler) groups(q *query) (*groupPage, error) {
	fleet, err := ask[*messages.Fleet](h, &messages.GetFleet{})
	if err != nil {
		return nil, err
	}
	reply := &groupPage{Fleet: fleet, Groups: []liveGroup{}, States: map[messages.ProblemKind]int{}}
	wanted := messages.ProblemKind(q.Get("state"))
	if wanted != "" && wanted != anyState && !slices.Contains(messages.GroupStates(), wanted) {
		q.reject("state", string(wanted), fmt.Sprint("any, or one of ", messages.GroupStates()))
	}
	var groups []liveGroup
	for _, g := range slices.Concat(fleet.Groups, fleet.Absent()) {
		states := g.States()
		for _, state := range states {
			reply.States[state]++
		}
		if wanted == "" && len(g.Members) > 0 || wanted == anyState || slices.Contains(states, wanted) {
			groups = append(groups, liveGroup{GroupState: g, States: states})
		}
	}
	if wanted != "" {
		slices.SortFunc(groups, worstFirst)
	}
	reply.Groups, reply.Total = messages.Select(q.page(), groups, func(g liveGroup) []string { return g.Texts() })
	byGroup := map[string][]liveBroker{}
	for _, b := range liveBrokers(h.ns.View()) {
		byGroup[b.Group] = append(byGroup[b.Group], b)
	}
	for i, g := range reply.Groups {
		reply.Groups[i].Brokers = append([]liveBroker{}, byGroup[g.Name]...)
	}
	return reply, nil
}

func worstFirst(a, b liveGroup) int {
	rank := func(g liveGroup) int {
		if len(g.States) == 0 {
			return math.MaxInt
		}
		return slices.Index(messages.GroupStates(), g.States[0])
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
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
