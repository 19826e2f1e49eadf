package protocol

import (
	"cmp"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// shortEntrySize is a little less than the length of a topic's entry. It serves to guess how many there are.
const shortEntrySize = 160

func scanTopicTable(s *wire.Scanner) (topics []messages.TopicConfig) {
	var known templateCache
	for range s.Entries {
		topic, found := known.match(s)
		if !found {
			topic, found = scanTopicEntry(s, &known)
		}
		if !found {
			continue
		}
		if topics == nil {
			topics = make([]messages.TopicConfig, 0, 1+len(s.Rest())/shortEntrySize)
		}
		topics = append(topics, topic)
	}
	cloneNames(topics)
	return topics
}

// scanTopicEntry parses a key and its topic, and returns false if the topic is null. The topic borrows its name.
func scanTopicEntry(s *wire.Scanner, known *templateCache) (messages.TopicConfig, bool) {
	topic := messages.TopicConfig{ReadQueues: 16, WriteQueues: 16, Perm: messages.PermRead | messages.PermWrite}
	entry := s.Rest()
	key := s.Key()
	if s.Null() {
		return topic, false
	}
	nameAt := 0
	for member := range s.Members {
		switch member {
		case "topicName":
			nameAt = len(entry) - len(s.Rest())
			topic.Name, _ = s.Loose()
		case "readQueueNums":
			s.Int32(&topic.ReadQueues)
		case "writeQueueNums":
			s.Int32(&topic.WriteQueues)
		case "perm":
			s.Int32(&topic.Perm)
		case "topicSysFlag":
			s.Int32(&topic.SysFlag)
		default:
			s.Skip()
		}
	}
	topic.Name = cmp.Or(topic.Name, key)
	known.add(entry[:len(entry)-len(s.Rest())], nameAt, topic)
	return topic, true
}

// entryTemplate is the text of a topic's entry, without the two places where the topic's name stands:
//
//	"NAME":{…,"topicName":"NAME",…}
//
// A broker's thousands of entries fit only a few templates, and comparing an entry with one is ten times faster
// than parsing it. Without templates, a fleet that registers all at once takes 40% more processor time.
type entryTemplate struct {
	middle string // The text between the two names.
	tail   string // The text after the second.
	topic  messages.TopicConfig
}

// templateCache has the templates of one registration. The most recently used is first, since a broker's few
// system topics bring most of the templates, and its many other topics share one or two.
type templateCache struct {
	templates [8]entryTemplate
	count     int
}

// add makes a template of an entry that has been parsed. nameAt is where its topicName's value starts, or zero.
func (c *templateCache) add(entry string, nameAt int, topic messages.TopicConfig) {
	key, keyIsPlain := wire.PlainString(entry)
	name, nameIsPlain := wire.PlainString(entry[nameAt:])
	if nameAt > 0 && keyIsPlain && nameIsPlain && key == name {
		c.count = min(c.count+1, len(c.templates))
		c.putFirst(entryTemplate{entry[1+len(key) : nameAt+1], entry[nameAt+1+len(name):], topic}, c.count-1)
	}
}

// putFirst makes room at the front by overwriting the template at the index vacated.
func (c *templateCache) putFirst(t entryTemplate, vacated int) {
	copy(c.templates[1:], c.templates[:vacated])
	c.templates[0] = t
}

// match reads the next entry if it fits a template, and otherwise reads nothing. The topic borrows its name.
func (c *templateCache) match(s *wire.Scanner) (topic messages.TopicConfig, found bool) {
	entry := s.Rest()
	name, isPlain := wire.PlainString(entry)
	if !isPlain {
		return topic, false
	}
	rest := entry[1+len(name):]
	for i := range c.count {
		t := &c.templates[i]
		nameAt := len(t.middle)
		tailAt := nameAt + len(name)
		end := tailAt + len(t.tail)
		if end > len(rest) || rest[:nameAt] != t.middle || rest[nameAt:tailAt] != name || rest[tailAt:end] != t.tail {
			continue
		}
		s.Advance(1 + len(name) + end)
		topic = t.topic
		topic.Name = name
		if i > 0 {
			c.putFirst(*t, i)
		}
		return topic, true
	}
	return topic, false
}

// cloneNames replaces the borrowed names with copies, which share one allocation.
func cloneNames(topics []messages.TopicConfig) {
	size := 0
	for i := range topics {
		size += len(topics[i].Name)
	}
	names := make([]byte, 0, size)
	for i := range topics {
		start := len(names)
		names = append(names, topics[i].Name...)
		topics[i].Name = wire.Borrow(names[start:])
	}
}
