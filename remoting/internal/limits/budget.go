package limits

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"golang.org/x/sync/semaphore"

	"github.com/actor-namesrv/namesrv/actors/kit"
)

// A request lets later ones that are smaller pass it, for a second for each so many of its
// bytes. A few huge ones then cannot hold up a fleet.
const bytesPerSecondOfYielding = 8 << 20

// Budget is the memory for requests. It is safe for concurrent use.
//
// A large request's buffer grows in steps, as its bytes arrive, so a length that is only
// declared takes nothing from the others. A step is granted only if the whole request would
// fit in what is free. So the last one to grow can always finish, and then the one before
// it: requests cannot deadlock.
//
// While there is room, a connection takes it by itself. Those that must wait are queued by
// an actor.
type Budget struct {
	limit   int64
	claimed atomic.Int64 // Large requests hold so many bytes.
	other   atomic.Int64 // Small buffers and inflated bodies hold so many.
	pools   pools

	// inflating is a semaphore of memory. The size of an inflated body is not known
	// beforehand, so only one at a time may overdraw the budget.
	inflating *semaphore.Weighted

	waiting atomic.Int64
	urgent  atomic.Int64 // So many of those that wait have less than urgentTimeLeft before they are refused.
	queue   *kit.Ref
}

func newBudget(queue *kit.Ref, limit int) *Budget {
	return &Budget{limit: int64(limit), queue: queue, inflating: semaphore.NewWeighted(1)}
}

// claim is one large request's hold on a Budget.
type claim struct {
	length int // It is that of the request, or zero if there is no claim.
	held   int
	rank   time.Time // The earliest goes first.
}

func newClaim(length int) claim {
	yielding := time.Duration(length) * time.Second / bytesPerSecondOfYielding
	return claim{length: length, rank: time.Now().Add(yielding)}
}

// Used returns the bytes that are counted now.
func (b *Budget) Used() int64 { return b.claimed.Load() + b.other.Load() }

// Inflate counts n more bytes of a body that has been inflated to soFar bytes. It reports
// false if the body can never fit. Deflate must follow, with the total that was counted.
func (b *Budget) Inflate(soFar, n int) bool {
	if int64(soFar+n) > b.limit {
		return false
	}
	if soFar == 0 && n > 0 {
		_ = b.inflating.Acquire(context.Background(), 1) // Only a context can fail it.
	}
	b.other.Add(int64(n))
	return true
}

// Deflate gives back the memory of an inflated body.
func (b *Budget) Deflate(total int) {
	if total > 0 {
		b.other.Add(-int64(total))
		b.inflating.Release(1)
	}
}

func (b *Budget) isContended() bool { return b.waiting.Load() > 0 }

func (b *Budget) hasPlenty() bool { return b.claimed.Load() < b.limit/16 }

func (b *Budget) allowsReadingAhead() bool { return b.other.Load() < b.limit/16 }

func (b *Budget) canEverHold(c *claim) bool { return int64(sizeFor(c.length)) <= b.limit }

// grow raises a claim to size bytes if it can do so now. A new request may not pass those
// that wait.
func (b *Budget) grow(c *claim, size int) bool {
	mayPass := c.held > 0 || !b.isContended()
	return mayPass && b.canEverHold(c) && b.grant(c, size)
}

// grant lets a request that is larger than the requests' whole part go alone.
func (b *Budget) grant(c *claim, size int) bool {
	for {
		claimed := b.claimed.Load()
		others := claimed - int64(c.held)
		if others > 0 && others+int64(sizeFor(c.length)) > b.limit/requestsPart {
			return false
		}
		if b.claimed.CompareAndSwap(claimed, others+int64(size)) {
			c.held = size
			return true
		}
	}
}

func (b *Budget) release(c *claim) {
	b.claimed.Add(-int64(c.held))
	*c = claim{}
	if b.isContended() {
		b.queue.Offer(&lookAgain{})
	}
}

// await is grow for a claim that waits for its turn.
func (b *Budget) await(ctx context.Context, c *claim, size int) error {
	b.waiting.Add(1)
	defer b.waiting.Add(-1)
	if deadline, ok := ctx.Deadline(); ok {
		becomeUrgent := time.AfterFunc(time.Until(deadline)-urgentTimeLeft, func() { b.urgent.Add(1) })
		defer func() {
			if !becomeUrgent.Stop() {
				b.urgent.Add(-1)
			}
		}()
	}
	// The actor writes to the claim. So we wait for it even after ctx has ended, and have it
	// notice that.
	stop := context.AfterFunc(ctx, func() { b.queue.Offer(&lookAgain{}) })
	defer stop()
	return b.queue.Do(context.Background(), &waiter{claim: c, size: size, expired: ctx.Err})
}

type (
	// waiter is finished once its claim has grown to size, or its wait has expired.
	waiter struct {
		kit.Task
		*claim
		size    int
		expired func() error
	}
	// lookAgain says that memory has been freed, or that a wait has expired.
	lookAgain struct{ kit.Internal }
)

// budgetActor owns the queue of requests that wait for memory.
type budgetActor struct {
	budget *Budget
	queue  []*waiter
}

func (a *budgetActor) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *waiter:
		place, _ := slices.BinarySearchFunc(a.queue, message.rank, func(w *waiter, rank time.Time) int {
			return cmp.Or(w.rank.Compare(rank), -1) // It goes after its equals.
		})
		a.queue = slices.Insert(a.queue, place, message)
		a.serve()
	case *lookAgain:
		a.serve()
	}
}

// serve finishes the waits that it can. Once one request must go on waiting, only those that
// hold memory already may pass it, since it needs them to finish.
func (a *budgetActor) serve() {
	isBlocked := false
	a.queue = slices.DeleteFunc(a.queue, func(w *waiter) bool {
		err := w.expired()
		mayPass := !isBlocked || w.held > 0
		if err != nil || mayPass && a.budget.grant(w.claim, w.size) {
			w.Finish(err)
			return true
		}
		isBlocked = true
		return false
	})
}
