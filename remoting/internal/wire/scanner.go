package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// borrow returns data as a string without copying it. Whatever outlives the
// handling of a frame must be cloned.
func borrow(data []byte) string {
	return unsafe.String(unsafe.SliceData(data), len(data)) //nolint:gosec // A test overwrites the data of every kind of request.
}

// scanner reads RocketMQ's almost-JSON, in which keys may be bare integers. It
// remembers its first error and reads nothing after it, so callers check once.
// Each method reads one value; null leaves the destination as it is.
type scanner struct {
	data     string
	pos      int
	depth    int
	maxDepth int
	err      error
}

func (s *scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.data)
}

func (s *scanner) expected(what string) { s.fail(fmt.Errorf("expected %s at byte %d", what, s.pos)) }

// finish returns the first error, or one for anything left over.
func (s *scanner) finish() error {
	if s.peek(); s.pos < len(s.data) {
		s.expected("the end")
	}
	return s.err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		if c := s.data[s.pos]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

func (s *scanner) null() bool {
	if s.peek() != 'n' || !strings.HasPrefix(s.data[s.pos:], "null") {
		return false
	}
	s.pos += len("null")
	return true
}

// enter starts an object or array, and reports whether it has any content.
func (s *scanner) enter(opening, closing byte, what string) bool {
	switch {
	case !s.accept(opening):
		if !s.null() {
			s.expected(what)
		}
		return false
	case s.depth >= s.maxDepth:
		s.fail(fmt.Errorf("nested deeper than maxNestingDepth (%d)", s.maxDepth))
		return false
	case s.accept(closing):
		return false
	}
	s.depth++
	return true
}

// more moves to the next member or element, or past the end.
func (s *scanner) more(closing byte) bool {
	if s.accept(',') {
		return true
	}
	if s.depth--; !s.accept(closing) {
		s.expected("a comma or " + string(rune(closing)))
	}
	return false
}

// members yields an object's keys. The loop must read or skip each value.
func (s *scanner) members(yield func(key string) bool) {
	for ok := s.enter('{', '}', "an object"); ok; ok = s.more('}') {
		if _, key := s.key(); s.err != nil || !yield(key) {
			return
		}
	}
}

// key reads a member up to its value, and returns where it starts.
func (s *scanner) key() (start int, key string) {
	s.peek()
	start = s.pos
	key = s.scalar()
	if !s.accept(':') {
		s.expected("a colon")
	}
	return start, key
}

// elements yields once for each element, which the loop must read or skip.
func (s *scanner) elements(yield func() bool) {
	for ok := s.enter('[', ']', "an array"); ok; ok = s.more(']') {
		if !yield() {
			return
		}
	}
}

func (s *scanner) skip() {
	switch s.peek() {
	case '{':
		for range s.members {
			s.skip()
		}
	case '[':
		for range s.elements {
			s.skip()
		}
	default:
		s.scalar()
	}
}

// scalar returns a string's content, or a number or keyword as it is written.
func (s *scanner) scalar() string {
	if s.peek() == '"' {
		return s.quoted()
	}
	start, end := s.pos, s.pos
	for end < len(s.data) && isNumberByte(s.data[end]) {
		end++
	}
	if end == start {
		for _, keyword := range [...]string{"false", "true", "null"} {
			if strings.HasPrefix(s.data[start:], keyword) {
				s.pos += len(keyword)
				return keyword
			}
		}
		s.expected("a value")
		return ""
	}
	s.pos = end
	return s.data[start:end]
}

func isNumberByte(c byte) bool {
	return c-'0' <= 9 || c == '-' || c == '.' || c == '+' || c|0x20 == 'e'
}

// loose returns any value as text, and whether it is not null.
func (s *scanner) loose() (string, bool) {
	switch c := s.peek(); {
	case c == '{' || c == '[':
		start := s.pos
		s.skip()
		return strings.ToValidUTF8(s.data[start:s.pos], replacement), s.err == nil
	case s.null():
		return "", false
	}
	return s.scalar(), s.err == nil
}

// text stores a copy, which outlives the data.
func (s *scanner) text(to *string) {
	if !s.null() {
		*to = strings.Clone(s.scalar())
	}
}

func (s *scanner) bool(to *bool) {
	if !s.null() {
		*to = strings.EqualFold(s.scalar(), "true")
	}
}

func (s *scanner) int64(to *int64) {
	if !s.null() {
		*to = s.toInt(s.scalar(), math.MaxInt64)
	}
}

func (s *scanner) int32(to *int32) {
	if !s.null() {
		*to = int32(s.toInt(s.scalar(), math.MaxInt32))
	}
}

// toInt converts the key or value that was just read.
func (s *scanner) toInt(text string, most int64) int64 {
	n, ok := parseInt(text)
	if !ok || n > most || n < -most-1 {
		s.fail(fmt.Errorf("%.40q, before byte %d, is not an integer up to %d", text, s.pos, most))
	}
	return n
}

func parseInt(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
