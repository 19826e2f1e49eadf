// Package buffers holds the bytes in transit, within one budget for all
// connections.
package buffers

import (
	"math/bits"
	"sync"
	"sync/atomic"
)

const (
	// The smallest buffer is never refused, so that a request's header can be
	// read and answered whatever the load.
	smallest = 4 << 10
	// Powers of two up to 16 MiB are pooled. Larger buffers are made to measure.
	largestPooledBits = 24
)

// sizeFor returns the size of the buffer that holds n bytes.
func sizeFor(n int) int {
	if n > 1<<largestPooledBits {
		return n
	}
	return max(smallest, 1<<bits.Len(uint(n-1)))
}

// Budget counts bytes against a limit. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
	pools [largestPooledBits + 1]sync.Pool // By the size's logarithm.
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int) *Budget { return &Budget{limit: int64(limit)} }

// Used returns the bytes that are counted now.
func (b *Budget) Used() int64 { return b.used.Load() }

// Tight reports whether half of the budget is gone. The rest is for requests.
func (b *Budget) Tight() bool { return b.used.Load() > b.limit/2 }

// Add counts bytes whatever the limit, or releases them if n is negative.
func (b *Budget) Add(n int) { b.used.Add(int64(n)) }

// Reserve counts n bytes if they fit.
func (b *Budget) Reserve(n int) bool {
	if b.used.Add(int64(n)) > b.limit {
		b.Add(-n)
		return false
	}
	return true
}

// pool returns nil for a size that is not pooled.
func (b *Budget) pool(size int) *sync.Pool {
	if size > 1<<largestPooledBits {
		return nil
	}
	return &b.pools[bits.Len(uint(size-1))]
}

func (b *Budget) get(size int) *[]byte {
	if pool := b.pool(size); pool != nil {
		if buffer, ok := pool.Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func (b *Budget) put(buffer *[]byte) {
	if pool := b.pool(len(*buffer)); pool != nil {
		pool.Put(buffer)
	}
}
