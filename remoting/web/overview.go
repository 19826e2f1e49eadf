package web

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/access"
)

// overview is what an operator comes for: which server this is, and what is wrong with its set now.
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

	*messages.Health
	Problems  []problemSample   `json:"problems"`  // The failures come first.
	Strangers []access.Stranger `json:"strangers"` // trustedNetworks has refused these lately.
}

// problemSample is a problem with only some of its cases.
type problemSample struct {
	messages.Problem
	Subjects []string `json:"subjects"` // They are those of the cases.
	Count    int      `json:"count"`    // It counts all cases, or those that match a search.
}

func sampleOf(problem messages.Problem, page messages.Page) problemSample {
	sample := problemSample{Problem: problem, Subjects: []string{}}
	sample.Cases, sample.Count = messages.Select(page, problem.Cases, func(c messages.Case) []string {
		return []string{c.Subject, c.Detail}
	})
	for _, c := range sample.Cases {
		sample.Subjects = append(sample.Subjects, c.Subject)
	}
	return sample
}

func (h *Handler) overview(q *query, health *messages.Health) (*overview, error) {
	const casesShown = 5
	status, err := h.ns.GetStatus(q.Context())
	if err != nil {
		return nil, err
	}
	view := h.ns.View()
	o := &overview{
		Version: h.version, HasController: h.hasController, HasPeers: len(status.Peers) > 0, KVDigest: status.KVDigest,
		Groups: len(view.Groups()), Brokers: len(view.Brokers()), Topics: view.TopicCount(),
		Audiences: []string{}, AuditKinds: messages.AuditKinds(),
		Health: health, Problems: []problemSample{}, Strangers: h.policy.Strangers(),
	}
	for _, audience := range h.policy.Addresses().Audiences() {
		o.Audiences = append(o.Audiences, audience.Name)
	}
	slices.Sort(o.Audiences)
	if h.server != nil {
		o.Address = h.server.Addr().String()
	}
	if err := h.readiness(); err != nil {
		o.NotReady = err.Error()
	}
	for _, problem := range health.Problems {
		o.Problems = append(o.Problems, sampleOf(problem, messages.Page{Limit: casesShown}))
	}
	return o, nil
}

func wholeHealth(_ *query, health *messages.Health) (*messages.Health, error) { return health, nil }

// problemPage gives a page of the cases of one kind, which may have none.
func problemPage(q *query, health *messages.Health) (problemSample, error) {
	known := slices.Concat(health.Problems, messages.AllProblems())
	i := slices.IndexFunc(known, func(p messages.Problem) bool { return string(p.Kind) == q.PathValue("kind") })
	if i < 0 {
		return problemSample{}, messages.ErrNotFound.With("there is no such kind of problem")
	}
	return sampleOf(known[i], q.page()), nil
}
