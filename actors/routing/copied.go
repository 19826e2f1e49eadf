package routing

import (
	"hash/maphash"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A slave copies its master's topics on a timer. One that is promoted before it has a topic refuses
// the messages for it, although the route still names its group. So the tables remember which topics
// each slave has declared, and go on with that after its promotion for as long as it lacks any.

// pruneInterval keeps the parts of a split registration from each visiting all of the group's topics.
const pruneInterval = 10 * time.Second

// copiedTopics is what one broker has declared. It is immutable. Registrations add to it, since no
// single one is known to be complete.
type copiedTopics struct {
	hashes   []uint32 // They are sorted, and stand for the names to save memory.
	isMaster bool
	// last identifies the latest registration, so that a repeat of it can be skipped. For 100 slaves
	// with 20,000 topics each, that saves 3 s of processor time in every 30.
	last registrationID
	// prunedAt is when the topics that the group no longer has were last taken out.
	prunedAt time.Time
	// completeFor is a digest of the group's queues with which the broker lacked no topic.
	completeFor uint64
}

type registrationID struct {
	version    messages.DataVersion
	id         int64
	topics     int
	firstTopic uint32
	queues     uint64 // It is the digest of the group's queues at the time.
}

func shortHash(topic string) uint32 { return uint32(maphash.String(queueSeed, topic) >> 32) }

func (c *copiedTopics) has(topic string) bool {
	_, found := slices.BinarySearch(c.hashes, shortHash(topic))
	return found
}

// noteCopied records the topics of a slave's registration, or of a promoted slave's.
func (s *step) noteCopied(r *messages.RegisterBroker) {
	key, isMaster := BrokerKey{r.Cluster, r.Addr}, r.ID == messages.MasterID
	old := s.copied.Get(key)
	if old == nil && isMaster {
		return
	}
	id := registrationID{version: r.Version, id: r.ID, topics: len(r.Topics), queues: s.queueDigests.Get(r.Group)}
	if len(r.Topics) > 0 {
		id.firstTopic = shortHash(r.Topics[0].Name)
	}
	if old != nil && old.last == id {
		return
	}
	next := &copiedTopics{}
	if old != nil {
		*next = *old
	}
	isTimeToPrune := s.Now.Sub(next.prunedAt) > pruneInterval
	if isTimeToPrune {
		next.hashes, next.prunedAt = s.hashesStillOn(r.Group, next), s.Now
	}
	next.add(r.Topics)
	next.isMaster, next.last = isMaster, id
	if isTimeToPrune || isMaster {
		lacking := s.lacking(r.Group, next)
		if len(lacking) == 0 {
			next.completeFor = id.queues
		} else if isMaster && !old.isMaster {
			s.MasterLacks = sample(lacking, longSample)
		}
	}
	if isMaster && next.completeFor == id.queues {
		s.copied.Delete(s.epoch, key)
	} else {
		s.copied.Put(s.epoch, key, next)
	}
}

// add must be called before c is in the tables. It does not change the list that c has.
func (c *copiedTopics) add(topics []messages.TopicConfig) {
	var added []uint32
	for _, topic := range topics {
		if !c.has(topic.Name) {
			added = append(added, shortHash(topic.Name))
		}
	}
	if len(added) > 0 {
		c.hashes = slices.Concat(c.hashes, added)
		slices.Sort(c.hashes)
	}
}

// hashesStillOn returns those of c's hashes whose topics the group has.
func (v *View) hashesStillOn(group string, c *copiedTopics) (hashes []uint32) {
	for topic := range v.placements.topicsOn(group) {
		if c.has(topic) {
			hashes = append(hashes, shortHash(topic))
		}
	}
	slices.Sort(hashes)
	return hashes
}

func (v *View) lacking(group string, c *copiedTopics) (topics []string) {
	if c == nil || c.completeFor == v.queueDigests.Get(group) {
		return nil
	}
	for topic := range v.placements.topicsOn(group) {
		if v.lacksTopic(group, c, topic) {
			topics = append(topics, topic)
		}
	}
	return topics
}

// lacksTopic leaves out the topics that no broker is expected to declare. c may be nil.
func (v *View) lacksTopic(group string, c *copiedTopics, topic string) bool {
	return c != nil && !c.has(topic) && !isMadeOnDemand(topic) && !v.isManual(group, topic)
}

// isMadeOnDemand reports whether a topic is a consumer group's own, which a broker makes when it needs it.
func isMadeOnDemand(topic string) bool {
	return strings.HasPrefix(topic, "%RETRY%") || strings.HasPrefix(topic, "%DLQ%")
}

// copiedByMaster returns nil unless a group's master lacked topics when it was promoted. g may be nil.
func (v *View) copiedByMaster(g *group) *copiedTopics {
	if master := g.holder(messages.MasterID); master != nil {
		if c := v.copied.Get(master.key()); c != nil && c.isMaster {
			return c
		}
	}
	return nil
}

// Lacks returns the topics of its group that a slave, or a promoted one, has not declared. It
// returns none for a broker that has not registered with this server.
func (v *View) Lacks(broker BrokerKey, settings *messages.Settings) messages.TopicSample {
	m := v.member(broker)
	if m == nil {
		return messages.TopicSample{}
	}
	return hideUnlisted(sample(v.lacking(m.Group, v.copied.Get(broker)), shortSample), settings)
}
