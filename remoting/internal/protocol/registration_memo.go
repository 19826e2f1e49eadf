package protocol

import (
	"hash/maphash"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// TopicMemo is what a connection keeps of its last registration's topic table, so that
// the same text can be passed over and a receipt sent in its place. The rest of the
// body is always read, since a 5.x broker puts the time in each. The zero value is empty.
type TopicMemo struct {
	version messages.DataVersion
	length  int
	// Two tables differ but for a chance of about one in 2⁶⁴. A caller that contrived a match would only hide its own change.
	hash    uint64
	receipt uint64
}

var tableSeed = maphash.MakeSeed()

// hashTable takes the text in one pass. maphash.String goes by pieces of 128 bytes, which
// makes an unchanged registration a sixth dearer.
func hashTable(text string) uint64 { return maphash.Comparable(tableSeed, text) }

// Keep notes the receipt in the reply to the registration that was last read.
func (m *TopicMemo) Keep(reply messages.Reply) {
	m.receipt = 0
	if registered, ok := reply.(*messages.Registered); ok && m.length > 0 {
		m.receipt = registered.Receipt
	}
}

// scanTable returns the memo of the table that it has read or passed over.
func (m TopicMemo) scanTable(s *wire.Scanner, r *messages.RegisterBroker) TopicMemo {
	text := s.Rest()
	if m.receipt != 0 && m.version == r.Version && m.length <= len(text) && m.hash == hashTable(text[:m.length]) {
		s.Advance(m.length)
		r.Topics, r.Receipt = nil, m.receipt
		return m
	}
	r.Topics, r.Receipt = scanTopicTable(s), 0
	text = text[:len(text)-len(s.Rest())]
	return TopicMemo{version: r.Version, length: len(text), hash: hashTable(text)}
}
