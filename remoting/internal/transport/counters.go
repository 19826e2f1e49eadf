package transport

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// otherCode stands for every unknown request code, so that clients cannot add labels.
const otherCode = -1

var (
	results = [...]struct {
		code messages.Code
		name string
	}{
		{0, "ok"}, {messages.ErrFailed, "error"}, {messages.ErrBusy, "busy"}, {messages.ErrUnsupported, "unsupported"},
		{messages.ErrDenied, "denied"}, {messages.ErrNoTopic, "no_topic"}, {messages.ErrNotFound, "not_found"},
	}
	latencyBounds = [...]time.Duration{
		25 * time.Microsecond, 100 * time.Microsecond, 250 * time.Microsecond, time.Millisecond, 2500 * time.Microsecond,
		10 * time.Millisecond, 25 * time.Millisecond, 100 * time.Millisecond, 250 * time.Millisecond, time.Second, 3 * time.Second,
	}
)

type counters struct {
	requests                               map[int64]*requestCounters // Never written to once made.
	refusals                               [refusalCount]refusalCounter
	accepted, idleCloses, heldBack, panics atomic.Uint64
}

type requestCounters struct {
	results   [len(results)]atomic.Uint64
	latencies [len(latencyBounds) + 1]atomic.Uint64
	micros    atomic.Uint64
}

func newCounters(table Table) *counters {
	m := &counters{requests: map[int64]*requestCounters{otherCode: {}}}
	for code := range table {
		m.requests[code] = &requestCounters{}
	}
	return m
}

// tally counts a batch's requests, so that the shared counters are touched once
// for a batch and not once for a lookup.
type tally []tallyEntry

type tallyEntry struct {
	code   int64
	result messages.Code
	count  uint64
}

func (t *tally) count(code int64, reply messages.Reply) {
	var result messages.Code
	if err, failed := reply.(*messages.Error); failed {
		result = err.Code
	}
	if last := len(*t) - 1; last >= 0 && (*t)[last].code == code && (*t)[last].result == result {
		(*t)[last].count++
		return
	}
	*t = append(*t, tallyEntry{code, result, 1})
}

func (m *counters) record(t tally, latency time.Duration) {
	bucket, _ := slices.BinarySearch(latencyBounds[:], latency)
	for _, entry := range t {
		counter, known := m.requests[entry.code]
		if !known {
			counter = m.requests[otherCode]
		}
		result := 1 // The controller's many kinds count as errors.
		for i := range results {
			if results[i].code == entry.result {
				result = i
			}
		}
		counter.results[result].Add(entry.count)
		counter.latencies[bucket].Add(entry.count)
		counter.micros.Add(entry.count * uint64(latency.Microseconds()))
	}
}
