// Package buffers holds the bytes in transit, within one budget for all
// connections.
package buffers

import (
	"slices"
	"sync"
	"sync/atomic"
)

// Buffers of these sizes are pooled. The smallest is never refused, so that a
// request's header can be read and answered whatever the load.
const (
	smallest    = 4 << 10
	growth      = 4
	classCount  = 5
	largestSize = 1 << 20
)

func classSizes() []int { return []int{smallest, 16 << 10, 64 << 10, 256 << 10, largestSize} }

// Budget counts bytes against a limit. It is safe for concurrent use.
type Budget struct {
	limit int64
	used  atomic.Int64
	pools [classCount]sync.Pool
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

func (b *Budget) get(size int) *[]byte {
	if class := slices.Index(classSizes(), size); class >= 0 {
		if buffer, ok := b.pools[class].Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func (b *Budget) put(buffer *[]byte) {
	if class := slices.Index(classSizes(), len(*buffer)); class >= 0 {
		b.pools[class].Put(buffer)
	}
}
