package protocol

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// Limits bounds what decoding a body may cost.
type Limits struct {
	MaxDepth    int
	MaxInflated int
	// Reserve, if set, is told of the memory that a compressed body takes as it is inflated. An error from it
	// refuses the request.
	Reserve func(bytes int) error
}

func missing(field string) *messages.Error {
	return messages.ErrFailed.With("the required field " + field + " is missing")
}

// requestReader reads the fields and body of a request, and copies every string that it returns. It remembers
// its first error, so a caller can read everything and then check refusal once.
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

// decodeBody reads a body of standard JSON.
func decodeBody[T any](d *requestReader, into *T, maxBytes int) {
	if len(d.Body) > maxBytes {
		d.fail(fmt.Errorf("the body has %d bytes, and may have %d", len(d.Body), maxBytes))
		return
	}
	d.failBody(json.Unmarshal(d.Body, into))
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

func (d *requestReader) integerOr(field string, fallback int64) int64 {
	if !d.has(field) {
		return fallback
	}
	return d.integer(field)
}

// toInt32 converts n, which was read from the field, and refuses the request if it does not fit.
func (d *requestReader) toInt32(field string, n int64) int32 {
	if n < math.MinInt32 || n > math.MaxInt32 {
		d.fail(fmt.Errorf("the field %s is %d, but must be a 32-bit integer", field, n))
		return 0
	}
	return int32(n)
}

// timeout reads a positive number of milliseconds, and cuts it down to longest.
func (d *requestReader) timeout(field string, fallback, longest time.Duration) time.Duration {
	if !d.has(field) {
		return fallback
	}
	millis := d.integer(field)
	if millis <= 0 {
		d.fail(fmt.Errorf("the field %s is %d, but must be positive", field, millis))
	}
	return time.Duration(min(millis, longest.Milliseconds())) * time.Millisecond
}

// request returns a request's frame, without its code.
func request(body []byte, keysAndValues ...string) *wire.Frame {
	f := &wire.Frame{Header: wire.Header{Language: wire.Go, Version: wire.Version}, Body: body}
	for pair := range slices.Chunk(keysAndValues, 2) {
		f.Fields.Add(pair[0], pair[1])
	}
	return f
}

func formatInt[N int32 | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
