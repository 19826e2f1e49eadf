package limits

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"
)

// A request lets later ones that are smaller pass it, for a second for each so
// many of its bytes. A few huge ones then cannot hold up a fleet.
const bytesPerSecondOfYielding = 8 << 20

// Budget is the memory for one port's requests. It is safe for concurrent use.
//
// A large request's buffer grows in steps, as its bytes arrive, so a length that
// is only declared takes nothing from the others. A step is granted only if the
// whole request would fit in what is free. So the last one to grow can always
// finish, and then the one before it: requests cannot deadlock.
type Budget struct {
	limit   int64
	claimed atomic.Int64 // By large requests.
	other   atomic.Int64 // By small buffers and inflated bodies.
	pools   pools

	waiting atomic.Int64
	arrived chan *waiter
	changed signal
}

// claim is one large request's hold on a Budget.
type claim struct {
	length int // Of the request; zero for no claim.
	held   int
	rank   time.Time // The earliest goes first.
}

func newClaim(length int) claim {
	return claim{length: length, rank: time.Now().Add(time.Duration(length) * time.Second / bytesPerSecondOfYielding)}
}

type waiter struct {
	*claim
	step    int
	expired func() error
	result  chan error
}

// NewBudget returns the budget for a maxBufferedBytes. It needs [Budget.Run].
func NewBudget(limit int) *Budget {
	return &Budget{limit: int64(limit), arrived: make(chan *waiter), changed: newSignal()}
}

// Used returns the bytes that are counted now.
func (b *Budget) Used() int64 { return b.claimed.Load() + b.other.Load() }

// IsContended reports whether any request is waiting for memory.
func (b *Budget) IsContended() bool { return b.waiting.Load() > 0 }

// Add counts bytes that cannot wait, or releases them if n is negative.
func (b *Budget) Add(n int) { b.other.Add(int64(n)) }

func (b *Budget) allowsReadingAhead() bool { return b.other.Load() < b.limit/16 }

func (b *Budget) canEverHold(c *claim) bool { return int64(sizeFor(c.length)) <= b.limit }

// grow lets no new request pass those that wait.
func (b *Budget) grow(c *claim, step int) bool {
	return b.canEverHold(c) && (c.held > 0 || !b.IsContended()) && b.grant(c, step)
}

// grant lets a request that is larger than the requests' part go alone.
func (b *Budget) grant(c *claim, step int) bool {
	for {
		claimed := b.claimed.Load()
		others := claimed - int64(c.held)
		if others > 0 && others+int64(sizeFor(c.length)) > b.limit/requestsPart {
			return false
		}
		if b.claimed.CompareAndSwap(claimed, others+int64(step)) {
			c.held = step
			return true
		}
	}
}

func (b *Budget) release(c *claim) {
	if b.claimed.Add(-int64(c.held)); b.IsContended() {
		b.changed.raise()
	}
	*c = claim{}
}

// await is grow in the claim's turn. ctx must end when that of Run does.
func (b *Budget) await(ctx context.Context, c *claim, step int) error {
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	defer context.AfterFunc(ctx, b.changed.raise)()
	w := &waiter{c, step, ctx.Err, make(chan error, 1)}
	select {
	case b.arrived <- w:
		return <-w.result
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run gives waiting requests their turns, until ctx ends.
func (b *Budget) Run(ctx context.Context) {
	for queue := []*waiter(nil); ctx.Err() == nil || len(queue) > 0; queue = b.serve(queue) {
		select {
		case w := <-b.arrived:
			i, _ := slices.BinarySearchFunc(queue, w.rank, func(w *waiter, rank time.Time) int {
				return cmp.Or(w.rank.Compare(rank), -1) // After its equals.
			})
			queue = slices.Insert(queue, i, w)
		case <-b.changed:
		case <-ctx.Done():
		}
	}
}

// serve returns those that must go on waiting. While one does, only requests that
// hold memory already may pass it, since it needs them to finish.
func (b *Budget) serve(queue []*waiter) []*waiter {
	isBlocked := false
	return slices.DeleteFunc(queue, func(w *waiter) bool {
		err := w.expired()
		if err == nil && (isBlocked && w.held == 0 || !b.grant(w.claim, w.step)) {
			isBlocked = true
			return false
		}
		w.result <- err
		return true
	})
}
