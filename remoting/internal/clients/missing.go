package clients

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// At twice this many topics, those that were asked for least are forgotten.
	keptTopics = 2000
	keptAskers = 5
	// So is one that nobody has asked for in this time.
	missingLifetime = 24 * time.Hour
	// Brokers take no topic with a name as long.
	maxTopicBytes = 256
)

type missing map[string]*messages.MissingTopic

// Miss counts a lookup of an unknown topic. It keeps no reference to topic. When room
// is needed, exists tells of the topics that have come since.
func (r *Roster) Miss(topic, host string, at time.Time, exists func(topic string) bool) {
	topic = strings.Clone(strings.ToValidUTF8(topic[:min(len(topic), maxTopicBytes)], ""))
	r.send(func(own *lists) { own.missing.count(topic, host, at, exists) })
}

func (m missing) count(topic, host string, at time.Time, exists func(string) bool) {
	if m[topic] == nil {
		if len(m) == 2*keptTopics {
			m.prune(at, exists)
		}
		m[topic] = &messages.MissingTopic{Topic: topic}
	}
	t := m[topic]
	if t.Lookups, t.LastAsked = t.Lookups+1, shown(at); len(t.Askers) == 0 || t.Askers[0] != host {
		others := slices.DeleteFunc(slices.Clone(t.Askers), func(asker string) bool { return asker == host }) // Readers may have the old list.
		t.Askers = append([]string{host}, others[:min(len(others), keptAskers-1)]...)
	}
}

func (m missing) prune(now time.Time, exists func(string) bool) {
	maps.DeleteFunc(m, func(_ string, t *messages.MissingTopic) bool {
		return now.Sub(t.LastAsked) > missingLifetime || exists(t.Topic)
	})
	ranked := slices.SortedFunc(maps.Values(m), mostAskedFirst)
	for _, t := range ranked[min(len(ranked), keptTopics):] {
		delete(m, t.Topic)
	}
}

func mostAskedFirst(a, b *messages.MissingTopic) int {
	if a.Lookups != b.Lookups {
		return cmp.Compare(b.Lookups, a.Lookups)
	}
	return cmp.Or(b.LastAsked.Compare(a.LastAsked), cmp.Compare(a.Topic, b.Topic))
}

// MissingTopics answers [messages.ListMissingTopics].
func (r *Roster) MissingTopics(page messages.Page, exists func(topic string) bool) messages.Reply {
	topics := fetch(r, func(own *lists) (copies []*messages.MissingTopic) {
		for _, t := range own.missing {
			copies = append(copies, new(*t))
		}
		return copies
	})
	topics = slices.DeleteFunc(topics, func(t *messages.MissingTopic) bool {
		return time.Since(t.LastAsked) > missingLifetime || !page.Matches(append([]string{t.Topic}, t.Askers...)...) || exists(t.Topic)
	})
	slices.SortFunc(topics, mostAskedFirst)
	from, to, refusal := page.Bounds(len(topics))
	if refusal != nil {
		return refusal
	}
	reply := &messages.MissingTopics{Topics: []messages.MissingTopic{}, Total: len(topics)}
	for _, t := range topics[from:to] {
		t.Askers = slices.Clone(t.Askers)
		reply.Topics = append(reply.Topics, *t)
	}
	return reply
}
