package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// workload is a load whose outcome gives all the figures below.
type workload struct{ name, title, about string }

func (w workload) flag() string { return strings.ToLower(w.name) }

func (w workload) rate() metric { return metric{w.name, "Operations", "ops/s"} }
func (w workload) cost() metric { return metric{w.name, "Processor time of each", "cpu-ns/op"} }

func (w workload) read(percentile float64) metric {
	return metric{w.name, fmt.Sprint("Read p", percentile), fmt.Sprintf("read-p%v-ns", percentile)}
}

func (w workload) write(percentile float64) metric {
	return metric{w.name, fmt.Sprint("Write p", percentile), fmt.Sprintf("write-p%v-ns", percentile)}
}

var percentiles = []float64{50, 99, 99.9}

func (w workload) metrics() []metric {
	metrics := []metric{w.rate(), w.cost()}
	for _, latency := range []func(float64) metric{w.read, w.write} {
		for _, p := range percentiles {
			metrics = append(metrics, latency(p))
		}
	}
	return metrics
}

// outcome is what one turn under load has shown. It belongs to one goroutine.
type outcome struct {
	operations    int64
	elapsed, cpu  time.Duration // cpu is zero if it is not known.
	reads, writes latencies
}

func newOutcome() *outcome { return &outcome{reads: newLatencies(), writes: newLatencies()} }

// timeWork runs work, and takes the processor time that a process uses meanwhile.
func timeWork(pid int, work func(*outcome) error) (*outcome, error) {
	o, began, before := newOutcome(), time.Now(), processorTime(pid)
	err := work(o)
	o.elapsed, o.cpu = time.Since(began), processorTime(pid)-before
	return o, err
}

func (o *outcome) add(parts ...*outcome) {
	for _, part := range parts {
		o.operations += part.operations
		o.reads.Merge(part.reads.Histogram)
		o.writes.Merge(part.writes.Histogram)
	}
}

func (o *outcome) rate() float64 { return float64(o.operations) / o.elapsed.Seconds() }

func (r results) addLoad(w workload, server string, o *outcome) {
	cost := float64(o.cpu) / float64(o.operations)
	if r.add(w.rate(), server, o.rate()); o.cpu > 0 {
		r.add(w.cost(), server, cost)
	}
	for _, p := range percentiles {
		if o.reads.TotalCount() > 0 {
			r.add(w.read(p), server, o.reads.nanos(p))
		}
		if o.writes.TotalCount() > 0 {
			r.add(w.write(p), server, o.writes.nanos(p))
		}
	}
	progress("  %-20s %s: %s, at %s each", server, w.title, w.rate().format(o.rate()), w.cost().format(cost))
}

// latencies are exact to one part in a hundred.
type latencies struct{ *hdrhistogram.Histogram }

func newLatencies() latencies { return latencies{hdrhistogram.New(1, int64(longestTurn), 2)} }

func (l latencies) record(d time.Duration) { _ = l.RecordValue(int64(min(max(d, 0), longestTurn))) } // It is in range.

func (l latencies) nanos(percentile float64) float64 { return float64(l.ValueAtPercentile(percentile)) }
