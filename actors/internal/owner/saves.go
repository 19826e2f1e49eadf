package owner

import (
	"sync/atomic"
	"time"
)

// Saves counts attempts to write one kind of snapshot.
type Saves struct {
	attempts, failures atomic.Uint64
	time               atomic.Int64
}

// Measure makes one attempt.
func (s *Saves) Measure(save func() error) error {
	start := time.Now()
	err := save()
	s.time.Add(int64(time.Since(start)))
	s.attempts.Add(1)
	if err != nil {
		s.failures.Add(1)
	}
	return err
}

// Totals returns the counts, and the time that all attempts took.
func (s *Saves) Totals() (attempts, failures uint64, spent time.Duration) {
	return s.attempts.Load(), s.failures.Load(), time.Duration(s.time.Load())
}
