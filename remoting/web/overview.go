package web

import (
	"maps"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// overview is what an operator comes for: which server this is, and what is wrong now.
type overview struct {
	Address       string `json:"address"` // It is empty without TCP.
	Version       string `json:"version"`
	NotReady      string `json:"notReady,omitempty"`
	HasController bool   `json:"hasController"`
	HasPeers      bool   `json:"hasPeers"`
	KVDigest      uint64 `json:"kvDigest,string"`

	Groups     int                  `json:"groups"`
	Brokers    int                  `json:"brokers"`
	Topics     int                  `json:"topics"`
	Audiences  []string             `json:"audiences"`
	AuditKinds []messages.AuditKind `json:"auditKinds"`

	Problems  []problemKind     `json:"problems"`  // The failures come first.
	Strangers []access.Stranger `json:"strangers"` // trustedNetworks has refused these lately.
}

// problemKind is one kind of problem, and the first few subjects that have it.
type problemKind struct {
	Severity messages.Severity `json:"severity"`
	Text     string            `json:"text"`
	View     messages.Area     `json:"view,omitempty"`
	Subjects []string          `json:"subjects"`
	Count    int               `json:"count"`
}

func (h *Handler) overview(q *query) (*overview, error) {
	status, err := h.ns.GetStatus(q.Context())
	if err != nil {
		return nil, err
	}
	fleet, err := ask[*messages.Fleet](h, &messages.GetFleet{})
	if err != nil {
		return nil, err
	}
	view := h.ns.View()
	brokers := liveBrokers(view)
	o := &overview{
		Version: h.version, HasController: h.hasController, HasPeers: len(status.Peers) > 0, KVDigest: status.KVDigest,
		Groups: len(fleet.Groups), Brokers: len(brokers), Topics: view.TopicCount(),
		Audiences:  append([]string{}, slices.Sorted(maps.Keys(fleet.Unmapped))...),
		AuditKinds: messages.AuditKinds(), Strangers: h.policy.Strangers(),
	}
	if h.server != nil {
		o.Address = h.server.Addr().String()
	}
	if err := h.readiness(); err != nil {
		o.NotReady = err.Error()
	}
	problems := slices.Concat(h.problemsOfServer(o), fleet.Problems(), problemsOfBrokers(brokers), status.Problems())
	if controller, err := h.controller(q); err == nil {
		problems = append(problems, controller.Problems()...)
	}
	o.Problems = byKind(problems)
	return o, nil
}

func byKind(problems messages.Problems) []problemKind {
	const subjectsShown = 8
	kinds := []problemKind{}
	for _, p := range problems {
		i := slices.IndexFunc(kinds, func(kind problemKind) bool { return kind.Text == p.Text })
		if i < 0 {
			i = len(kinds)
			kinds = append(kinds, problemKind{Severity: p.Severity, Text: p.Text, View: p.Area, Subjects: []string{}})
		}
		if p.Subject == "" {
			continue
		}
		kinds[i].Count++
		if kinds[i].Count <= subjectsShown {
			kinds[i].Subjects = append(kinds[i].Subjects, p.Subject)
		}
	}
	order := []messages.Severity{messages.SeverityFailure, messages.SeverityWarning}
	slices.SortStableFunc(kinds, func(a, b problemKind) int {
		return slices.Index(order, a.Severity) - slices.Index(order, b.Severity)
	})
	return kinds
}

// problemsOfServer and problemsOfBrokers find what no reply shows, and so only the server itself knows.
func (h *Handler) problemsOfServer(o *overview) (problems messages.Problems) {
	const here = messages.AreaServer
	if o.NotReady != "" {
		problems.AddFailure(here, "This server is not ready", o.NotReady)
	}
	if h.ns.Stats().ReadOnly {
		problems.AddFailure(here, "The data folder cannot be used, so KV writes are refused", "")
	}
	failing := h.policy.Failing()
	for _, files := range slices.Sorted(maps.Keys(failing)) {
		if failing[files] {
			problems.AddFailure(here, "Changed files are not in force; the log says why", files)
		}
	}
	if len(o.Strangers) > 0 {
		const text = "Callers from outside trustedNetworks have been refused, and may only look up routes"
		problems.AddWarning(here, text, "")
	}
	return problems
}

func problemsOfBrokers(brokers []liveBroker) (problems messages.Problems) {
	const lateShareOfTimeout = 0.6
	for _, b := range brokers {
		var text string
		switch {
		case b.Unheard:
			text = "Brokers not heard from since the restart, or since a peer was lost"
		case b.Via != "":
			text = "Brokers that only a peer hears"
		case b.HeartbeatAge > lateShareOfTimeout*b.Timeout.Seconds():
			text = "Brokers that are silent, and will soon be evicted"
		default:
			continue
		}
		problems.AddWarning(messages.AreaBrokers, text, b.Addr)
	}
	return problems
}
