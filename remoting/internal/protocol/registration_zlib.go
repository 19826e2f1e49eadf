package protocol

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

const zlibMagic = 0x78

// inflateRegistration reads the zlib form, in which a text is an i32 length and
// its bytes:
//
//	text DataVersion | i32 count, text topic… | text filter servers | i32 count, text Mapping…
//
// It parses as it inflates, so the inflated body is never in memory whole.
func inflateRegistration(r *messages.RegisterBroker, f *wire.Frame, limits Limits) error {
	stream, err := zlib.NewReader(bytes.NewReader(f.Body))
	if err != nil {
		return err
	}
	in := sectionReader{in: bufio.NewReader(&meteredReader{in: stream, limits: limits}), limits: limits}
	in.json(func(s *wire.Scanner) { r.Version = scanDataVersion(s) })
	for n := in.entryCount(); n > 0 && in.err == nil; n-- {
		r.Topics = append(r.Topics, in.topic())
	}
	in.json(func(s *wire.Scanner) { r.FilterServers = s.Texts() })
	if f.Version >= versionStaticTopics {
		for n := in.entryCount(); n > 0 && in.err == nil; n-- {
			in.json(func(s *wire.Scanner) { r.Mappings = append(r.Mappings, scanMapping(s)) })
		}
	}
	if in.err == nil {
		_, in.err = io.Copy(io.Discard, in.in) // zlib's checksum comes last.
	}
	if errors.Is(in.err, io.EOF) || errors.Is(in.err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data is cut short")
	}
	return in.err
}

func (l Limits) errTooLarge() error {
	return messages.ErrFailed.With(fmt.Sprintf("the body inflates to more than maxInflatedBytes (%d)", l.MaxInflated))
}

func (l Limits) reserve(n int) error {
	if l.Reserve == nil {
		return nil
	}
	return l.Reserve(n)
}

// meteredReader stops a small body from inflating beyond the limits.
type meteredReader struct {
	in     io.Reader
	limits Limits
	total  int
	err    error
}

func (m *meteredReader) Read(p []byte) (n int, err error) {
	if m.err != nil {
		return 0, m.err
	}
	n, err = m.in.Read(p)
	m.total += n
	if m.total > m.limits.MaxInflated {
		m.err = m.limits.errTooLarge()
	} else {
		m.err = m.limits.reserve(n)
	}
	if m.err != nil {
		return 0, m.err
	}
	return n, err
}

// sectionReader reads the counts and texts of an inflated body. It remembers its first error and reads nothing
// after it, so a caller can check once at the end.
type sectionReader struct {
	in     *bufio.Reader
	limits Limits
	buffer bytes.Buffer
	err    error
}

// take returns up to n bytes, which are valid until the next call.
func (in *sectionReader) take(n int) []byte {
	in.buffer.Reset()
	if in.err == nil && n > in.limits.MaxInflated {
		in.err = in.limits.errTooLarge()
	}
	for in.err == nil && in.buffer.Len() < n {
		var chunk []byte
		chunk, in.err = in.in.Peek(min(n-in.buffer.Len(), in.in.Size()))
		in.buffer.Write(chunk)
		_, _ = in.in.Discard(len(chunk)) // They are buffered.
	}
	return in.buffer.Bytes()
}

func (in *sectionReader) count() int {
	data := in.take(4)
	if in.err != nil {
		return 0
	}
	n := binary.BigEndian.Uint32(data)
	if n > math.MaxInt32 {
		in.err = errors.New("a length or count is negative")
	}
	return int(n)
}

// entryCount reads the length of a list, and reserves the memory that its entries take once they are decoded.
// Counting the inflated bytes is not enough, since an entry of a few bytes becomes a much larger struct.
func (in *sectionReader) entryCount() int {
	const leastText, decodedSize = 4, 128
	n := in.count()
	if in.err == nil && n > in.limits.MaxInflated/leastText {
		in.err = in.limits.errTooLarge()
	}
	if in.err == nil {
		in.err = in.limits.reserve(n * decodedSize)
	}
	return n
}

func (in *sectionReader) json(read func(*wire.Scanner)) {
	s := wire.NewScanner(in.take(in.count()), in.limits.MaxDepth)
	if in.err == nil {
		read(s)
		in.err = s.Finish()
	}
}

// topic reads "name read write perm filterType", and perhaps attributes.
func (in *sectionReader) topic() messages.TopicConfig {
	text := wire.Borrow(in.take(in.count()))
	name, rest, ok := strings.Cut(text, " ")
	topic := messages.TopicConfig{Name: strings.Clone(strings.ToValidUTF8(name, wire.Replacement))}
	for _, to := range [...]*int32{&topic.ReadQueues, &topic.WriteQueues, &topic.Perm} {
		digits, after, more := strings.Cut(rest, " ")
		n, valid := wire.ParseInt(digits)
		*to, rest = int32(n), after
		ok = ok && more && valid && n == int64(*to)
	}
	if !ok && in.err == nil {
		in.err = fmt.Errorf("the topic %.80q is not of the form: name read write perm filterType", text)
	}
	return topic
}
