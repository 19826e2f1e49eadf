package serve

import (
	"bytes"
	"io"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const (
	maxQueuedLines = 16 << 10
	maxQueuedBytes = 4 << 20
	// The program waits this long for its log to be read, when it starts and when it ends.
	flushTimeout = time.Second
)

// logQueue stands between the logger and standard error, so that no actor waits
// for whoever reads that. A line that does not fit is dropped and counted.
type logQueue struct {
	items   chan logItem
	size    atomic.Int64
	dropped atomic.Uint64
}

// logItem is a line, or else a request to be told when all before it are written.
type logItem struct {
	line    []byte
	reached chan struct{}
}

func newLogQueue() *logQueue { return &logQueue{items: make(chan logItem, maxQueuedLines)} }

// Write never blocks or fails.
func (q *logQueue) Write(line []byte) (int, error) {
	if q.size.Add(int64(len(line))) <= maxQueuedBytes {
		select {
		case q.items <- logItem{line: bytes.Clone(line)}:
			return len(line), nil
		default:
		}
	}
	q.size.Add(-int64(len(line)))
	q.dropped.Add(1)
	return len(line), nil
}

// Sync waits for the queued lines to be written, for flushTimeout at most.
func (q *logQueue) Sync() error {
	reached, timeout := make(chan struct{}), time.After(flushTimeout)
	select {
	case q.items <- logItem{reached: reached}:
	case <-timeout:
		return nil
	}
	select {
	case <-reached:
	case <-timeout:
	}
	return nil
}

// writeTo writes the lines to out. Whenever it has caught up after some were
// dropped, it reports how many.
func (q *logQueue) writeTo(out io.Writer, report func(dropped uint64)) {
	var reported uint64
	for item := range q.items {
		if item.reached != nil {
			close(item.reached)
			continue
		}
		_, err := out.Write(item.line)
		q.size.Add(-int64(len(item.line)))
		if err != nil {
			q.dropped.Add(1)
		} else if dropped := q.dropped.Load(); dropped > reported && len(q.items) == 0 {
			report(dropped - reported)
			reported = dropped
		}
	}
}

func (q *logQueue) metrics() prometheus.Collector {
	return prometheus.NewCounterFunc(prometheus.CounterOpts{
		Name: "namesrv_log_lines_dropped_total", Help: "Log lines that standard error did not take.",
	}, func() float64 { return float64(q.dropped.Load()) })
}
