package limits

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Share is the memory for messages whose size is known only once they are built, such as
// replies. It is safe for concurrent use.
type Share struct {
	limit   int64
	used    atomic.Int64
	waiting atomic.Int64
	freed   chan struct{} // It wakes one of those that wait, now or when it next looks.

	// overdraft is a semaphore of memory: only one message at a time may overdraw the share.
	overdraft *semaphore.Weighted
	// processor is a semaphore of processor time, for work that needs no further room.
	processor *semaphore.Weighted
}

// NewShare returns a share of limit bytes.
func NewShare(limit int) *Share {
	return &Share{
		limit: int64(limit), freed: make(chan struct{}, 1),
		overdraft: semaphore.NewWeighted(1), processor: semaphore.NewWeighted(1),
	}
}

// Used returns the bytes that are counted now.
func (s *Share) Used() int64 { return s.used.Load() }

// IsFull reports whether AwaitRoom would wait.
func (s *Share) IsFull() bool { return s.used.Load() >= s.limit }

// Add counts bytes whatever the limit, or releases them if n is negative.
func (s *Share) Add(n int) {
	if s.used.Add(int64(n)) < s.limit && s.waiting.Load() > 0 {
		select {
		case s.freed <- struct{}{}:
		default:
		}
	}
}

// AwaitRoom returns nil once the share is not full.
func (s *Share) AwaitRoom(ctx context.Context) error {
	s.waiting.Add(1)
	defer s.Add(0) // That wakes the next one who waits.
	defer s.waiting.Add(-1)
	for s.IsFull() {
		select {
		case <-s.freed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// BeginTurn waits until there is room, and no other long message is being built or read.
// Unless it fails, EndTurn must follow.
func (s *Share) BeginTurn(ctx context.Context) error {
	if err := s.overdraft.Acquire(ctx, 1); err != nil {
		return err
	}
	err := s.AwaitRoom(ctx)
	if err != nil {
		s.EndTurn()
	}
	return err
}

// EndTurn lets the next long message begin.
func (s *Share) EndTurn() { s.overdraft.Release(1) }

// InTurn builds a long reply in its turn, and counts the size that build returns. It fails
// if ctx ends first, or after LongestWait.
func (s *Share) InTurn(ctx context.Context, build func() (size int)) error {
	ctx, cancel := context.WithTimeout(ctx, LongestWait)
	defer cancel()
	if err := s.BeginTurn(ctx); err != nil {
		return err
	}
	defer s.EndTurn()
	s.Add(build())
	return nil
}

// OnOneProcessor runs work that must go on even while the share is full, such as encoding
// the rest of an event. All such work takes one processor between them.
func (s *Share) OnOneProcessor(work func()) {
	_ = s.processor.Acquire(context.Background(), 1) // Only a context can fail it.
	defer s.processor.Release(1)
	work()
}

// isTight reports whether a holder of own bytes is in anybody's way.
func (s *Share) isTight(own int64) bool {
	isAwaited := s.IsFull() && s.waiting.Load() > 0
	return isAwaited || s.used.Load()-own >= s.limit
}
