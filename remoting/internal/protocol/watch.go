package protocol

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence/codec"
	"github.com/actor-namesrv/namesrv/remoting/internal/wire"
)

// A connection has one watch at most, whose events the client pulls. The bodies of
// the replies to both codes are pieces of one stream of events. They have no
// [Entry], since no single reply answers them.
const (
	// CodeWatch starts a watch, in place of any that the connection has.
	CodeWatch = 21902
	// CodePoll acknowledges the events that have arrived whole, and asks for more.
	CodePoll = 21903
)

const (
	maxWatchBytes = 1 << 20
	longestPoll   = 10 * time.Second
)

// WriteWatch returns a request of [CodeWatch].
func WriteWatch(w *messages.Watch) *wire.Frame {
	body, _ := codec.Encode(w) // Strings always encode.
	f := request(body)
	f.Code = CodeWatch
	return f
}

// ReadWatch is the reverse of [WriteWatch]. The result borrows nothing from f.
func ReadWatch(f *wire.Frame) (*messages.Watch, *messages.Error) {
	if len(f.Body) > maxWatchBytes {
		const form = "the watch has %d bytes, more than %d; watch all topics instead of listing so many"
		return nil, messages.ErrFailed.With(fmt.Sprintf(form, len(f.Body), maxWatchBytes))
	}
	w, err := codec.Decode[messages.Watch](f.Body)
	if err != nil {
		return nil, messages.ErrFailed.With("malformed body: " + err.Error())
	}
	return &w, nil
}

// WritePoll returns a request of [CodePoll], whose reply is empty if there is no
// event within wait.
func WritePoll(wait time.Duration) *wire.Frame {
	f := request(nil, "waitMillis", formatInt(wait.Milliseconds()))
	f.Code = CodePoll
	return f
}

// ReadPoll is the reverse of [WritePoll].
func ReadPoll(f *wire.Frame) (wait time.Duration, refusal *messages.Error) {
	d := &requestReader{Frame: f}
	millis := min(max(d.integer("waitMillis"), 0), longestPoll.Milliseconds())
	return time.Duration(millis) * time.Millisecond, d.refusal()
}
