package routing

import (
	"cmp"
	"fmt"

	"github.com/actor-namesrv/namesrv/messages"
)

// checkLimit refuses a request that would take a count beyond its limit. A limit of zero is off. A
// request that adds nothing always passes, so brokers can still register after a limit was lowered.
//
// held is the current count, and most is an upper bound on what the request adds. growth returns the
// exact number. It may be slow, so it is called only if the upper bound does not fit.
func checkLimit(what, setting string, limit, held, most int, growth func() int) *messages.Error {
	if limit == 0 || held+most <= limit {
		return nil
	}
	added := growth()
	if added == 0 || held+added <= limit {
		return nil
	}
	return messages.ErrFailed.With(
		fmt.Sprintf("there would be %d %s, more than %s (%d)", held+added, what, setting, limit))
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

// checkRegistration applies the limits. g is the registration's group as it is now, or nil.
func (s *step) checkRegistration(r *messages.RegisterBroker, g *group) *messages.Error {
	refusal := cmp.Or(s.checkBrokers(r, g), s.checkFilterServers(len(r.FilterServers)))
	if refusal != nil || !g.takesTopicsFrom(r) {
		return refusal
	}
	return cmp.Or(s.checkTopics(r.Topics), s.checkMappings(r))
}

func (s *step) checkBrokers(r *messages.RegisterBroker, g *group) *messages.Error {
	return checkLimit("brokers", "maxBrokers", s.Settings.MaxBrokers, s.brokers.Len(), 1, func() int {
		isKnown := s.member(BrokerKey{r.Cluster, r.Addr}) != nil
		replacesAnother := g.holder(r.ID) != nil || g.at(r.Addr) != nil
		if isKnown || replacesAnother {
			return 0
		}
		return 1
	})
}

func (s *step) checkFilterServers(count int) *messages.Error {
	limit := s.Settings.MaxFilterServers
	return checkLimit("filter servers on one broker", "maxFilterServers", limit, 0, count, func() int { return count })
}

func (s *step) checkMappings(r *messages.RegisterBroker) *messages.Error {
	limit := s.Settings.MaxMappings
	return checkLimit("static-topic mappings", "maxMappings", limit, s.mappingCount, len(r.Mappings), func() int {
		added := map[[2]string]bool{}
		for _, m := range r.Mappings {
			group := cmp.Or(m.Group, r.Group)
			if _, found := s.mappings.Get(m.Topic).search(group); !found {
				added[[2]string{m.Topic, group}] = true
			}
		}
		return len(added)
	})
}
