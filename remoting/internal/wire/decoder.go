package wire

import "strings"

// Decoder is a Frame that is decoded into again and again. Clients' lookups
// differ only in topic and opaque, so it keeps the last JSON header that has both
// as a stencil with those two holes. Matching that makes pipelined lookups a
// tenth faster. Do not copy a Decoder.
type Decoder struct {
	Frame
	text [256]byte // The stencil's header, which its strings Borrow from.

	learned       bool
	lookup        Header
	topicField    int
	topicFirst    bool
	head, between string // The text before each hole,
	tail          string // and after the second.
}

// Decode is [Frame.Decode].
func (d *Decoder) Decode(data []byte, maxDepth int) error {
	header, err := d.split(data)
	switch {
	case err != nil:
		return err
	case d.Format != JSON || len(header) > len(d.text):
		return d.decodeHeader(header, maxDepth)
	case d.learned && d.match(Borrow(header)):
		return nil
	}
	header = d.text[:copy(d.text[:], header)]
	err = d.decodeJSON(header, maxDepth)
	d.learned = err == nil && d.learn(Borrow(header))
	return err
}

// learn finds the holes by their keys. With no escapes, a key that stands only
// once is the one that the parser took the value from.
func (d *Decoder) learn(header string) bool {
	if d.topicField = d.Fields.index("topic"); d.topicField < 0 {
		return false
	}
	valueOf := func(key string) int {
		if strings.Count(header, key[:len(key)-len(":")]) != 1 || !strings.Contains(header, key) {
			return len(header)
		}
		return strings.Index(header, key) + len(key)
	}
	topicAt, opaqueAt := valueOf(`"topic":`), valueOf(`"opaque":`)
	topic, isPlain := PlainString(header[topicAt:])
	opaque, digits := leadingNumber(header[opaqueAt:])
	if !isPlain || opaque == 0 || opaque != d.Opaque || strings.Contains(header, `\`) {
		return false
	}
	topicEnd, opaqueEnd := topicAt+len(topic)+len(`""`), opaqueAt+digits
	if d.topicFirst = topicAt < opaqueAt; d.topicFirst {
		d.head, d.between, d.tail = header[:topicAt], header[topicEnd:opaqueAt], header[opaqueEnd:]
	} else {
		d.head, d.between, d.tail = header[:opaqueAt], header[opaqueEnd:topicAt], header[topicEnd:]
	}
	d.lookup.copyFrom(&d.Header)
	return true
}

func (d *Decoder) match(header string) bool {
	var topic string
	var opaque int64
	for i, before := range [...]string{d.head, d.between} {
		rest, ok := strings.CutPrefix(header, before)
		var size int
		if d.topicFirst == (i == 0) {
			var isPlain bool
			topic, isPlain = PlainString(rest)
			size, ok = len(topic)+len(`""`), ok && isPlain
		} else {
			opaque, size = leadingNumber(rest)
		}
		if !ok || size == 0 {
			return false
		}
		header = rest[size:]
	}
	if header != d.tail {
		return false
	}
	d.copyFrom(&d.lookup)
	d.Opaque, d.Fields[d.topicField].Value = opaque, topic
	return true
}

// copyFrom reuses the memory of h.Fields.
func (h *Header) copyFrom(other *Header) {
	fields := h.Fields[:0]
	*h = *other
	fields = append(fields, other.Fields...)
	h.Fields = fields
}

// leadingNumber reads as many digits as cannot overflow.
func leadingNumber(text string) (n int64, digits int) {
	for ; digits < min(len(text), 18) && text[digits]-'0' <= 9; digits++ {
		n = 10*n + int64(text[digits]-'0')
	}
	return n, digits
}
