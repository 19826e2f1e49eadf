package limits

import (
	"context"
	"errors"
)

const (
	idleSize  = 512      // It holds a lookup, so that an idle client costs little.
	batchSize = 64 << 10 // At most this much is read ahead for small requests.
	growth    = 8        // A buffer is never more than this many times what has arrived.
)

// ErrTooLarge is for a request that the whole budget could not hold.
var ErrTooLarge = errors.New("it is larger than the budget")

// Inbox is one connection's unread bytes. Its size follows the bytes that have
// arrived, never the length that a frame declares. Do not copy it.
type Inbox struct {
	Budget     *Budget
	borrowed   *[]byte // It is nil while idle is in use.
	claim      claim   // While it has one, the buffer holds that request and nothing else.
	pace       pace
	counted    int // So much of the buffer is counted outside any claim.
	start, end int
	idle       []byte // It is nil until it is needed.
}

func (in *Inbox) buffer() []byte {
	if in.borrowed != nil {
		return *in.borrowed
	}
	if in.idle == nil {
		in.idle = make([]byte, idleSize)
	}
	return in.idle
}

// Unread returns the bytes that are waiting. They stay in place, even once
// consumed, until the next call of MakeRoom, Shrink or Release.
func (in *Inbox) Unread() []byte { return in.buffer()[in.start:in.end] }

// Consume drops the first n unread bytes.
func (in *Inbox) Consume(n int) { in.start += n }

// Space returns where the next read goes.
func (in *Inbox) Space() []byte {
	if in.IsClaimed() {
		return in.buffer()[in.end:min(len(in.buffer()), in.claim.length)]
	}
	return in.buffer()[in.end:]
}

// Filled adds the first n bytes of Space to the unread ones.
func (in *Inbox) Filled(n int) { in.end += n }

// HasSlack reports whether the buffer is larger than its bytes would have grown
// it, so that Shrink would free memory.
func (in *Inbox) HasSlack() bool { return growth*in.fittingSize() <= len(in.buffer()) }

// IsLarge reports whether it holds more than an ordinary request needs.
func (in *Inbox) IsLarge() bool { return in.borrowed != nil && len(*in.borrowed) > smallest }

// IsFull reports whether MakeRoom must grow the buffer.
func (in *Inbox) IsFull() bool { return in.end-in.start == len(in.buffer()) }

// IsClaimed reports whether it holds memory that other requests may be waiting for.
func (in *Inbox) IsClaimed() bool { return in.claim.held > 0 }

// MakeRoom makes Space non-empty. want is how many unread bytes the caller
// needs, if it knows. If it reports false, call AwaitRoom or Release.
func (in *Inbox) MakeRoom(want int) bool {
	size, unread := len(in.buffer()), in.end-in.start
	switch {
	case unread == size && in.nextSize(want) == smallest:
		in.resize(smallest)
	case unread == size:
		if in.claim.length == 0 {
			in.claim = newClaim(want)
		}
		if !in.Budget.grow(&in.claim, in.nextSize(want)) {
			return false
		}
		in.resize(in.claim.held)
	case in.IsClaimed():
		if unread == 0 {
			in.Release()
		}
	case in.end == size && size < batchSize && in.Budget.allowsReadingAhead():
		in.resize(min(growth*size, batchSize)) // More is probably waiting, and one read can fetch it all.
	}
	if in.start > 0 {
		in.start, in.end = 0, copy(in.buffer(), in.Unread())
	}
	return true
}

// AwaitRoom makes the room that MakeRoom could not, in the request's turn.
func (in *Inbox) AwaitRoom(ctx context.Context) error {
	if !in.Budget.canEverHold(&in.claim) {
		return ErrTooLarge
	}
	err := in.Budget.await(ctx, &in.claim, in.nextSize(in.claim.length))
	if err == nil {
		in.pace = pace{} // The wait was not the client's doing.
		in.resize(in.claim.held)
	}
	return err
}

// nextSize only doubles a buffer once memory may run short. A request that then stalls holds at most
// twice what has arrived, so many can stall before anybody must wait.
func (in *Inbox) nextSize(want int) int {
	factor := growth
	if in.IsLarge() && !in.Budget.hasPlenty() {
		factor = 2
	}
	return min(factor*len(in.buffer()), sizeFor(want))
}

// Shrink gives back the memory that the unread bytes do not need.
func (in *Inbox) Shrink() {
	if in.HasSlack() {
		in.resize(in.fittingSize())
	}
}

// Release drops the unread bytes and gives all memory back.
func (in *Inbox) Release() {
	in.start, in.end, in.pace = 0, 0, pace{}
	in.Shrink()
	in.idle = nil
	if in.claim.length > 0 {
		in.Budget.release(&in.claim)
	}
}

// fittingSize is the smallest size with room beyond the unread bytes.
func (in *Inbox) fittingSize() int {
	if unread := in.end - in.start; unread >= idleSize {
		return sizeFor(unread + 1)
	}
	return idleSize
}

func (in *Inbox) resize(size int) {
	old, unread, counted := in.borrowed, in.Unread(), in.counted
	in.borrowed, in.counted = nil, 0
	if size > idleSize {
		in.borrowed, in.counted = in.Budget.pools.get(size), size-in.claim.held
	}
	in.Budget.other.Add(int64(in.counted - counted))
	in.start, in.end = 0, copy(in.buffer(), unread)
	if old != nil {
		in.Budget.pools.put(old)
	}
}
