// Package wire is the syntax of RocketMQ's remoting protocol: frames, headers,
// signatures and the dialect of JSON in bodies. What a request code means is in
// package protocol.
package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A frame is, big-endian:
//
//	u32 length of the rest | u8 header format | u24 header length | header | body
const (
	LengthSize = 4
	PrefixSize = 8

	maxHeaderSize = 1<<24 - 1
	maxFields     = 1024 // Real requests have a dozen at most.
)

// Version is the RocketMQ release that this package speaks as: 5.3.3.
const Version = 479

// The bits of [Header.Flag].
const (
	FlagReply  = 1
	FlagOneWay = 2
)

// Format is a header's encoding.
type Format byte

// The header formats.
const (
	JSON Format = iota
	Binary
)

// Field is one named argument.
type Field struct{ Key, Value string }

// Fields is a header's extFields.
type Fields []Field

// Lookup returns a field's value. If the key is repeated, the last value counts, as it does in Java.
func (f Fields) Lookup(key string) (string, bool) {
	for _, field := range slices.Backward(f) {
		if field.Key == key {
			return field.Value, true
		}
	}
	return "", false
}

// Get returns a field's value, or "".
func (f Fields) Get(key string) string {
	value, _ := f.Lookup(key)
	return value
}

// IsTrue reports whether a field is "true", in any letter case.
func (f Fields) IsTrue(key string) bool { return strings.EqualFold(f.Get(key), "true") }

// Add adds a field.
func (f *Fields) Add(key, value string) { *f = append(*f, Field{key, value}) }

// AddIfSet adds a field unless its value is empty.
func (f *Fields) AddIfSet(key, value string) {
	if value != "" {
		f.Add(key, value)
	}
}

// Header is a frame's header.
type Header struct {
	Format   Format
	Language Language
	Code     int64
	Version  int64
	Opaque   int64
	Flag     int64
	Remark   string
	Fields   Fields
}

// Frame is one request or reply.
type Frame struct {
	Header
	Body []byte
}

// FrameSize returns the whole size of the frame that data starts with. It needs
// [LengthSize] bytes.
func FrameSize(data []byte) int { return LengthSize + int(binary.BigEndian.Uint32(data)) }

// BodyOffset returns where the body of the frame that data starts with begins.
// It needs [PrefixSize] bytes.
func BodyOffset(data []byte) int {
	return PrefixSize + int(binary.BigEndian.Uint32(data[LengthSize:])&maxHeaderSize)
}

// CheckPrefix returns an error if data cannot be the start of a frame. It takes data of any length, and
// checks as much as has arrived.
func CheckPrefix(data []byte) error {
	switch {
	case len(data) >= LengthSize && FrameSize(data) < PrefixSize:
		return errors.New("the frame is too short to hold a header")
	case len(data) < PrefixSize:
		return nil
	case Format(data[LengthSize]) > Binary:
		return fmt.Errorf("unknown header format %d", data[LengthSize])
	case BodyOffset(data) > FrameSize(data):
		return errors.New("the header is longer than its frame")
	}
	return nil
}

// Decode reads a frame from data, which must hold at least its header. To spare
// lookups any allocation, it reuses f.Fields and borrows from data: f's strings
// and body are valid only while data is left alone.
func (f *Frame) Decode(data []byte, maxDepth int) error {
	if err := CheckPrefix(data); err != nil {
		return err
	}
	if len(data) < PrefixSize || len(data) < BodyOffset(data) {
		return errors.New("the header is cut short")
	}
	f.Header = Header{Format: Format(data[LengthSize]), Fields: f.Fields[:0]}
	f.Body = data[BodyOffset(data):min(len(data), FrameSize(data))]
	header := data[PrefixSize:BodyOffset(data)]
	if f.Format == Binary {
		return f.decodeBinary(header)
	}
	return f.decodeJSON(header, maxDepth)
}

// ErrHeaderTooLong means that a header does not fit the frame's 24-bit length.
var ErrHeaderTooLong = errors.New("the fields do not fit in a header, which holds 16 MiB")

// Append appends f to out. After an error, out is as it was.
func (f *Frame) Append(out []byte) ([]byte, error) {
	start := len(out)
	out, err := f.begin(out)
	if err != nil {
		return out, err
	}
	return finish(append(out, f.Body...), start), nil
}

// begin appends a frame up to its body. The caller must append the body, and then call finish.
func (h *Header) begin(out []byte) ([]byte, error) {
	start := len(out)
	out = append(out, make([]byte, PrefixSize)...)
	if h.Format == Binary {
		out = h.appendBinary(out)
	} else {
		out = h.appendJSON(out)
	}
	size := len(out) - start - PrefixSize
	if size > maxHeaderSize {
		return out[:start], ErrHeaderTooLong
	}
	binary.BigEndian.PutUint32(out[start+LengthSize:], uint32(h.Format)<<24|uint32(size))
	return out, nil
}

// finish fills in the length at out[start:], which counts all the bytes that follow it.
func finish(out []byte, start int) []byte {
	binary.BigEndian.PutUint32(out[start:], uint32(len(out)-start-LengthSize))
	return out
}

var errTooManyFields = fmt.Errorf("the header has more than %d fields", maxFields)
