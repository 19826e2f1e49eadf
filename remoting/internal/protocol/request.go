package protocol

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Limits bounds what decoding a body may cost.
type Limits struct {
	MaxDepth    int
	MaxInflated int
	// Reserve, if set, is asked for each run of inflated bytes, and may refuse.
	Reserve func(bytes int) error
}

func missing(field string) *messages.Error {
	return messages.ErrFailed.With("the required field " + field + " is missing")
}

// requestReader remembers its first error, so callers check once.
type requestReader struct {
	*wire.Frame
	limits Limits
	err    error
}

// refusal returns the reply to a request that could not be read, or nil.
func (d *requestReader) refusal() *messages.Error {
	if d.err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[*messages.Error](d.err); ok {
		return refusal
	}
	return messages.ErrFailed.With(d.err.Error())
}

func (d *requestReader) fail(err error) {
	if d.err == nil {
		d.err = err
	}
}

func (d *requestReader) failBody(err error) {
	if err != nil {
		d.fail(fmt.Errorf("malformed body: %w", err))
	}
}

func (d *requestReader) scanBody(read func(*wire.Scanner)) {
	if d.err == nil {
		s := wire.NewScanner(d.Body, d.limits.MaxDepth)
		read(s)
		d.failBody(s.Finish())
	}
}

func (d *requestReader) has(field string) bool {
	_, ok := d.Fields.Lookup(field)
	return ok
}

func (d *requestReader) optional(field string) string { return strings.Clone(d.Fields.Get(field)) }

func (d *requestReader) required(field string) string {
	if !d.has(field) {
		d.fail(missing(field))
	}
	return d.optional(field)
}

func (d *requestReader) integer(field string) int64 {
	text := d.required(field)
	n, ok := wire.ParseInt(text)
	if !ok {
		d.fail(fmt.Errorf("the field %s is %.40q, but must be a 64-bit integer", field, text))
	}
	return n
}

// request returns a request's frame, without its code.
func request(body []byte, keysAndValues ...string) *wire.Frame {
	f := &wire.Frame{Header: wire.Header{Language: wire.Go, Version: wire.Version}, Body: body}
	for pair := range slices.Chunk(keysAndValues, 2) {
		f.Fields = append(f.Fields, wire.Field{Key: pair[0], Value: pair[1]})
	}
	return f
}

func formatInt(n int64) string { return strconv.FormatInt(n, 10) }
