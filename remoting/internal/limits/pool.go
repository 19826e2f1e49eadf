package limits

import (
	"math/bits"
	"sync"
)

const (
	// The smallest buffer never waits, so that lookups and heartbeats go on, and
	// any request's header can be answered, whatever the load.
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

// pools has free buffers by the logarithm of their size.
type pools [largestPooledBits + 1]sync.Pool

// of returns nil for a size that is not pooled.
func (p *pools) of(size int) *sync.Pool {
	if size > 1<<largestPooledBits {
		return nil
	}
	return &p[bits.Len(uint(size-1))]
}

func (p *pools) get(size int) *[]byte {
	if pool := p.of(size); pool != nil {
		if buffer, ok := pool.Get().(*[]byte); ok {
			return buffer
		}
	}
	return new(make([]byte, size))
}

func (p *pools) put(buffer *[]byte) {
	if pool := p.of(len(*buffer)); pool != nil {
		pool.Put(buffer)
	}
}
