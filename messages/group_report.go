package messages

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
)

// ExplainGroup asks what depends on one group (code 21918). The reply is [*GroupReport], also for a
// group that has no broker.
type ExplainGroup struct {
	isRequest
	Group string `json:"group"`
}

// GroupReport answers [ExplainGroup]. It has the brokers' real addresses, whoever asks. Its topics leave
// out those that brokers make for themselves.
type GroupReport struct {
	isReply
	Group   Group `json:"group"`
	Drained bool  `json:"drained"`
	// Stranded has the topics that a drain leaves with no writable group.
	Stranded TopicSample `json:"stranded"`
	// StrandedInZone has the further ones that it leaves with none in the group's zone.
	StrandedInZone TopicSample `json:"strandedInZone"`
	// Static has the static topics with queues on the group, on which a drain has no effect.
	Static TopicSample `json:"static"`
	// Ordered has the topics whose value in [OrderNamespace] gives the group queues.
	Ordered TopicSample `json:"ordered"`
	// Displaced has the brokers that have lately lost id 0 to another, and may still be running.
	Displaced []string `json:"displaced,omitempty"`
	// SlavesLack has, by address, the group's topics that each slave has not declared. It leaves out
	// a slave that has not registered with this server.
	SlavesLack map[string]TopicSample `json:"slavesLack"`
}

// TopicSample counts some topics, and names the first of them unless enableTopicList is off.
type TopicSample struct {
	Count int      `json:"count"`
	Names []string `json:"names,omitempty"`
}

func (s TopicSample) String() string {
	if len(s.Names) == 0 {
		return fmt.Sprintf("%d in all (no names, since enableTopicList is false)", s.Count)
	}
	text := strings.Join(s.Names, ", ")
	if rest := s.Count - len(s.Names); rest > 0 {
		text += fmt.Sprintf(" and %d more", rest)
	}
	return text
}

// ForgetGroup tells one server that a group has gone for good, so that it no longer counts as lost
// (code 21919). The reply is [*Done]. It is refused while the group has a broker.
type ForgetGroup struct {
	isRequest
	Group string `json:"group"`
}

func (r *ForgetGroup) change(Reply) Change {
	return audited(AuditDecommission, r.Group, "").logged("decommission a group", slog.String("group", r.Group))
}

// ExplainGroup sends [ExplainGroup].
func (api API) ExplainGroup(ctx context.Context, group string) (*GroupReport, error) {
	return ask[*GroupReport](ctx, api, &ExplainGroup{Group: group})
}

// ForgetGroup sends [ForgetGroup].
func (api API) ForgetGroup(ctx context.Context, group string) error {
	_, err := ask[*Done](ctx, api, &ForgetGroup{Group: group})
	return err
}
