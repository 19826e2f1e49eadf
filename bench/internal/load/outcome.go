package load

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"
)

// Outcome is what one turn under load has measured. Only one goroutine may use it at a time.
type Outcome struct {
	Operations    int64
	Elapsed       time.Duration
	ProcessorTime time.Duration // The server's, or zero if that is not known.
	Reads, Writes Latencies
}

func newOutcome() *Outcome { return &Outcome{Reads: newLatencies(), Writes: newLatencies()} }

// Rate returns the operations in a second.
func (o *Outcome) Rate() float64 { return float64(o.Operations) / o.Elapsed.Seconds() }

// add adds the operations and latencies of other goroutines, which must have finished.
func (o *Outcome) add(parts []*Outcome) {
	for _, part := range parts {
		o.Operations += part.Operations
		o.Reads.Merge(part.Reads.Histogram)
		o.Writes.Merge(part.Writes.Histogram)
	}
}

// timeWork runs work, and measures the processor time that the process pid uses meanwhile.
func timeWork(pid int, work func(*Outcome) error) (*Outcome, error) {
	o := newOutcome()
	began, usedBefore := time.Now(), ProcessorTime(pid)
	err := work(o)
	o.Elapsed, o.ProcessorTime = time.Since(began), ProcessorTime(pid)-usedBefore
	return o, err
}

// timeWorkers is timeWork for several goroutines. Each fills an outcome of its own.
func timeWorkers(pid, workers int, work func(worker int, o *Outcome) error) (*Outcome, error) {
	parts := make([]*Outcome, workers)
	for i := range parts {
		parts[i] = newOutcome()
	}
	total, err := timeWork(pid, func(*Outcome) error {
		var all errgroup.Group
		for i, part := range parts {
			all.Go(func() error { return work(i, part) })
		}
		return all.Wait()
	})
	total.add(parts)
	return total, err
}

// Latencies is a histogram of nanoseconds, exact to one part in a hundred.
type Latencies struct{ *hdrhistogram.Histogram }

func newLatencies() Latencies { return Latencies{hdrhistogram.New(1, int64(longestTurn), 2)} }

func (l Latencies) record(d time.Duration) {
	_ = l.RecordValue(int64(min(max(d, 0), longestTurn))) // It fails only for a value out of range.
}

// Percentile returns nanoseconds, for a percentile from 0 to 100.
func (l Latencies) Percentile(p float64) float64 { return float64(l.ValueAtPercentile(p)) }
