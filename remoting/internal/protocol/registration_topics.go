package protocol

import (
	"cmp"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A broker's entries are a little longer than this.
const shortEntrySize = 160

func scanTopicTable(s *wire.Scanner) (topics []messages.TopicConfig) {
	var known stencils
	for range s.Entries {
		if name, form := known.match(s); form != nil {
			topics = append(topics, form.topic)
			topics[len(topics)-1].Name = name
		} else if topic, found := scanTopicEntry(s, &known); found {
			if topics == nil {
				topics = make([]messages.TopicConfig, 0, 1+len(s.Rest())/shortEntrySize)
			}
			topics = append(topics, topic)
		}
	}
	ownNames(topics)
	return topics
}

// scanTopicEntry reads a key and its topic, which may be null. It borrows the name.
func scanTopicEntry(s *wire.Scanner, known *stencils) (messages.TopicConfig, bool) {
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
	known.learn(entry[:len(entry)-len(s.Rest())], nameAt, topic)
	return topic, true
}

// stencil is an entry's text with its name cut out, twice:
//
//	"NAME":{…,"topicName":"NAME",…}
//
// A broker's thousands of entries have only a few such forms, and matching one
// is ten times faster than parsing.
type stencil struct {
	middle, tail string
	topic        messages.TopicConfig
}

// stencils has the most recently used first, since a broker's few system topics
// bring most of the forms.
type stencils struct {
	forms [8]stencil
	count int
}

func (k *stencils) learn(entry string, nameAt int, topic messages.TopicConfig) {
	key, keyIsPlain := wire.PlainString(entry)
	name, nameIsPlain := wire.PlainString(entry[nameAt:])
	if nameAt > 0 && keyIsPlain && nameIsPlain && key == name {
		k.count = min(k.count+1, len(k.forms))
		k.putFirst(stencil{entry[1+len(key) : nameAt+1], entry[nameAt+1+len(name):], topic}, k.count-1)
	}
}

func (k *stencils) putFirst(form stencil, vacated int) {
	copy(k.forms[1:], k.forms[:vacated])
	k.forms[0] = form
}

// match reads the next entry if it fits a stencil.
func (k *stencils) match(s *wire.Scanner) (name string, form *stencil) {
	entry := s.Rest()
	name, isPlain := wire.PlainString(entry)
	for i := 0; isPlain && i < k.count; i++ {
		form, rest := &k.forms[i], entry[1+len(name):]
		nameAt, tailAt := len(form.middle), len(form.middle)+len(name)
		if end := tailAt + len(form.tail); end <= len(rest) &&
			rest[:nameAt] == form.middle && rest[nameAt:tailAt] == name && rest[tailAt:end] == form.tail {
			s.Advance(1 + len(name) + end)
			if i > 0 {
				k.putFirst(*form, i)
			}
			return name, &k.forms[0]
		}
	}
	return "", nil
}

// ownNames copies all the borrowed names with one allocation.
func ownNames(topics []messages.TopicConfig) {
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
