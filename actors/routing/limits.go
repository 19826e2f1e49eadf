package routing

import (
	"cmp"
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
)

// checkLimit refuses growth beyond a limit, unless that is zero. Tables that are
// beyond it already, as after a restart with a lower one, can still be renewed.
// growth is called only if the most that it might return does not fit.
func checkLimit(what, setting string, limit, held, most int, growth func() int) *messages.Error {
	if limit == 0 || held+most <= limit {
		return nil
	}
	if n := growth(); n > 0 && held+n > limit {
		return messages.ErrFailed.With(fmt.Sprintf("there would be %d %s, more than %s (%d)", held+n, what, setting, limit))
	}
	return nil
}

func (s *step) checkTopics(topics []messages.TopicConfig) *messages.Error {
	return checkLimit("topics", "maxTopics", s.Settings.MaxTopics, s.topics.Len(), len(topics), func() int {
		added := map[string]bool{}
		for _, topic := range topics {
			if s.topics.Get(topic.Name) == nil {
				added[topic.Name] = true
			}
		}
		return len(added)
	})
}

// checkRegistration takes the registration's group as it is before, or nil.
func (s *step) checkRegistration(r *messages.RegisterBroker, g *group) *messages.Error {
	refusal := cmp.Or(
		checkLimit("brokers", "maxBrokers", s.Settings.MaxBrokers, s.brokers.Len(), 1, func() int {
			if s.member(BrokerKey{r.Cluster, r.Addr}) != nil || g.holder(r.ID) != nil || g.at(r.Addr) != nil {
				return 0
			}
			return 1
		}),
		checkLimit("filter servers on one broker", "maxFilterServers", s.Settings.MaxFilterServers, 0, len(r.FilterServers),
			func() int { return len(r.FilterServers) }))
	if refusal != nil || !g.takesTopicsFrom(r) {
		return refusal
	}
	return cmp.Or(s.checkTopics(r.Topics),
		checkLimit("static-topic mappings", "maxMappings", s.Settings.MaxMappings, s.mappingCount, len(r.Mappings), func() int {
			added := map[[2]string]bool{}
			for _, m := range r.Mappings {
				group := cmp.Or(m.Group, r.Group)
				if _, found := s.mappings.Get(m.Topic).search(group); !found {
					added[[2]string{m.Topic, group}] = true
				}
			}
			return len(added)
		}))
}
