package clients

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// Once the list has twice this many topics, those that were asked for least are forgotten.
	keptTopics = 2000
	keptAskers = 5
	// A topic is also forgotten if nobody has asked for it in this time.
	missingLifetime = 24 * time.Hour
	// Names are cut to this length. Brokers take no topic with a name as long.
	maxTopicBytes = 256
)

// missing is the unknown topics that clients have asked for, by name.
type missing map[string]messages.MissingTopic

func (m missing) count(topic, host string, at time.Time, exists func(string) bool) {
	t, isKnown := m[topic]
	if !isKnown && len(m) == 2*keptTopics {
		ranked := stillMissing(slices.Collect(maps.Values(m)), at, exists)
		clear(m)
		for _, kept := range ranked[:min(len(ranked), keptTopics)] {
			m[kept.Topic] = kept
		}
	}
	t.Topic = topic
	t.Lookups++
	t.LastAsked = rounded(at)
	if len(t.Askers) == 0 || t.Askers[0] != host {
		// The list is made anew, since a reader may have the old one.
		others := slices.DeleteFunc(slices.Clone(t.Askers), func(asker string) bool { return asker == host })
		t.Askers = append([]string{host}, others[:min(len(others), keptAskers-1)]...)
	}
	m[topic] = t
}

// stillMissing drops the topics that exist or have expired, and puts the most asked for first.
func stillMissing(topics []messages.MissingTopic, now time.Time, exists func(string) bool) []messages.MissingTopic {
	topics = slices.DeleteFunc(topics, func(t messages.MissingTopic) bool {
		return now.Sub(t.LastAsked) > missingLifetime || exists(t.Topic)
	})
	slices.SortFunc(topics, func(a, b messages.MissingTopic) int {
		if a.Lookups != b.Lookups {
			return cmp.Compare(b.Lookups, a.Lookups)
		}
		return cmp.Or(b.LastAsked.Compare(a.LastAsked), cmp.Compare(a.Topic, b.Topic))
	})
	return topics
}

func pageOfMissing(topics []messages.MissingTopic, page messages.Page) messages.Reply {
	if refusal := page.Check(); refusal != nil {
		return refusal
	}
	shown, total := messages.Select(page, topics, func(t messages.MissingTopic) []string {
		return append([]string{t.Topic}, t.Askers...)
	})
	for i := range shown {
		shown[i].Askers = slices.Clone(shown[i].Askers) // A reply belongs to its receiver.
	}
	return &messages.MissingTopics{Topics: shown, Total: total}
}
