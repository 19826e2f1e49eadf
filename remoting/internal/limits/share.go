package limits

import (
	"context"
	"sync/atomic"
)

// Share is the memory for messages whose size is known only once they are built,
// such as replies. It is safe for concurrent use.
type Share struct {
	limit   int64
	used    atomic.Int64
	waiting atomic.Int64
	turn    chan struct{}
	freed   signal
}

// NewShare returns a share of limit bytes.
func NewShare(limit int) *Share {
	return &Share{limit: int64(limit), turn: make(chan struct{}, 1), freed: newSignal()}
}

// Used returns the bytes that are counted now.
func (s *Share) Used() int64 { return s.used.Load() }

// IsFull reports whether AwaitRoom would wait.
func (s *Share) IsFull() bool { return s.used.Load() >= s.limit }

// Add counts bytes whatever the limit, or releases them if n is negative.
func (s *Share) Add(n int) {
	if s.used.Add(int64(n)) < s.limit && s.waiting.Load() > 0 {
		s.freed.raise()
	}
}

// AwaitRoom returns nil once the share is not full.
func (s *Share) AwaitRoom(ctx context.Context) error {
	s.waiting.Add(1)
	defer s.Add(0) // It passes the signal on.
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

// InTurn builds a long reply once there is room, and counts the size that build
// returns. One is built at a time, so only one can overdraw the share, and lists
// take one processor at most.
func (s *Share) InTurn(ctx context.Context, build func() (size int)) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	err := s.AwaitRoom(ctx)
	if err == nil {
		s.Add(build())
	}
	return err
}

// isTight reports whether a holder of own bytes is in anybody's way.
func (s *Share) isTight(own int64) bool {
	return s.IsFull() && s.waiting.Load() > 0 || s.used.Load()-own >= s.limit
}
