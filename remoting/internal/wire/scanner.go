package wire

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// Borrow returns data as a string without copying it. Whatever outlives the
// handling of a frame must be cloned.
func Borrow(data []byte) string {
	//nolint:gosec // A test overwrites the data of every kind of request, to show that none keeps a borrowed string.
	return unsafe.String(unsafe.SliceData(data), len(data))
}

// Scanner reads RocketMQ's dialect of JSON, in which keys may be bare integers. It
// remembers its first error and reads nothing after it, so callers check once.
// Each method reads one value; null leaves the destination as it is.
type Scanner struct {
	data     string
	pos      int
	depth    int
	maxDepth int
	err      error
}

// NewScanner returns a Scanner that borrows data.
func NewScanner(data []byte, maxDepth int) *Scanner {
	return &Scanner{data: Borrow(data), maxDepth: maxDepth}
}

// Err returns the first error.
func (s *Scanner) Err() error { return s.err }

// Rest returns what is left to read, from the next value on.
func (s *Scanner) Rest() string {
	s.peek()
	return s.data[s.pos:]
}

// Advance skips n bytes of Rest. The caller must have checked that they are whole keys and values.
func (s *Scanner) Advance(n int) { s.pos += n }

func (s *Scanner) fail(err error) {
	if s.err == nil {
		s.err = err
	}
	s.pos = len(s.data)
}

func (s *Scanner) expected(what string) { s.fail(fmt.Errorf("expected %s at byte %d", what, s.pos)) }

// Finish returns the first error, or one for anything left over.
func (s *Scanner) Finish() error {
	s.peek()
	if s.pos < len(s.data) {
		s.expected("the end")
	}
	return s.err
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) peek() byte {
	for ; s.pos < len(s.data); s.pos++ {
		c := s.data[s.pos]
		if c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			return c
		}
	}
	return 0
}

func (s *Scanner) accept(c byte) bool {
	if s.peek() != c {
		return false
	}
	s.pos++
	return true
}

// Null reads a null, if one comes next.
func (s *Scanner) Null() bool {
	if s.peek() != 'n' || !strings.HasPrefix(s.data[s.pos:], "null") {
		return false
	}
	s.pos += len("null")
	return true
}

// enter starts an object or array, and reports whether it has any content.
func (s *Scanner) enter(opening, closing byte, what string) bool {
	switch {
	case !s.accept(opening):
		if !s.Null() {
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
func (s *Scanner) more(closing byte) bool {
	if s.accept(',') {
		return true
	}
	s.depth--
	if !s.accept(closing) {
		s.expected("a comma or " + string(rune(closing)))
	}
	return false
}

// Members yields an object's keys. The loop must read or skip each value.
func (s *Scanner) Members(yield func(key string) bool) {
	for ok := s.enter('{', '}', "an object"); ok; ok = s.more('}') {
		key := s.Key()
		if s.err != nil || !yield(key) {
			return
		}
	}
}

// Entries yields once for each member of an object. The loop must read both the key and the value.
func (s *Scanner) Entries(yield func() bool) {
	for ok := s.enter('{', '}', "an object"); ok && yield(); {
		ok = s.more('}')
	}
}

// Key reads a member's key and the colon after it.
func (s *Scanner) Key() string {
	key := s.scalar()
	if !s.accept(':') {
		s.expected("a colon")
	}
	return key
}

// Elements yields once for each element, which the loop must read or skip.
func (s *Scanner) Elements(yield func() bool) {
	for ok := s.enter('[', ']', "an array"); ok; ok = s.more(']') {
		if !yield() {
			return
		}
	}
}

// Skip reads any value and drops it.
func (s *Scanner) Skip() {
	switch s.peek() {
	case '{':
		for range s.Members {
			s.Skip()
		}
	case '[':
		for range s.Elements {
			s.Skip()
		}
	default:
		s.scalar()
	}
}

// scalar returns a string's content, or a number or keyword as it is written.
func (s *Scanner) scalar() string {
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

// Loose returns any value as text, and whether it is not null.
func (s *Scanner) Loose() (string, bool) {
	c := s.peek()
	switch {
	case c == '{' || c == '[':
		start := s.pos
		s.Skip()
		return strings.ToValidUTF8(s.data[start:s.pos], Replacement), s.err == nil
	case s.Null():
		return "", false
	}
	return s.scalar(), s.err == nil
}

// Text reads a copy of a string, which outlives the data.
func (s *Scanner) Text(to *string) {
	if !s.Null() {
		*to = strings.Clone(s.scalar())
	}
}

// Texts reads an array of strings, and copies them.
func (s *Scanner) Texts() (texts []string) {
	for range s.Elements {
		if !s.Null() {
			texts = append(texts, strings.Clone(s.scalar()))
		}
	}
	return texts
}

// Only yields at an object's member of this name, and skips the others.
func (s *Scanner) Only(name string) func(yield func() bool) {
	return func(yield func() bool) {
		for key := range s.Members {
			if key != name {
				s.Skip()
			} else if !yield() {
				return
			}
		}
	}
}

// Bool reads true, in any letter case, as true.
func (s *Scanner) Bool(to *bool) {
	if !s.Null() {
		*to = strings.EqualFold(s.scalar(), "true")
	}
}

// Int64 reads an integer, which may be quoted.
func (s *Scanner) Int64(to *int64) {
	if !s.Null() {
		*to = s.ToInt(s.scalar(), math.MaxInt64)
	}
}

// Int32 is Int64 for 32 bits.
func (s *Scanner) Int32(to *int32) {
	if !s.Null() {
		*to = int32(s.ToInt(s.scalar(), math.MaxInt32))
	}
}

// ToInt converts the key or value that was just read. The scanner fails if that is no integer, or is outside
// the signed range whose greatest value is most.
func (s *Scanner) ToInt(text string, most int64) int64 {
	n, ok := ParseInt(text)
	if !ok || n > most || n < -most-1 {
		s.fail(fmt.Errorf("%.40q, before byte %d, is not an integer up to %d", text, s.pos, most))
	}
	return n
}

// ParseInt reads a decimal integer, and reports whether text is one.
func ParseInt(text string) (int64, bool) {
	n, err := strconv.ParseInt(text, 10, 64)
	return n, err == nil
}
