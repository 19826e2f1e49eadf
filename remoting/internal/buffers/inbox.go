package buffers

const (
	idleSize  = 512      // Holds a lookup, so that an idle client costs little.
	batchSize = 64 << 10 // The most that is read ahead for small requests.
	growth    = 8        // A buffer is never more than this many times what has arrived.
)

// Inbox is one connection's unread bytes. Its size follows the bytes that have
// arrived, never the length that a frame declares. Do not copy it.
type Inbox struct {
	Budget     *Budget
	borrowed   *[]byte // Nil while idle is in use.
	start, end int
	idle       [idleSize]byte
}

func (in *Inbox) buffer() []byte {
	if in.borrowed != nil {
		return *in.borrowed
	}
	return in.idle[:]
}

// Unread returns the bytes that are waiting. They stay in place, even once
// consumed, until the next call of MakeRoom, Shrink or Release.
func (in *Inbox) Unread() []byte { return in.buffer()[in.start:in.end] }

// Consume drops the first n unread bytes.
func (in *Inbox) Consume(n int) { in.start += n }

// Space returns where the next read goes.
func (in *Inbox) Space() []byte { return in.buffer()[in.end:] }

// Filled adds the first n bytes of Space to the unread ones.
func (in *Inbox) Filled(n int) { in.end += n }

// HasSlack reports whether the buffer is larger than its bytes would have grown
// it, so that Shrink would free memory.
func (in *Inbox) HasSlack() bool { return growth*in.fittingSize() <= len(in.buffer()) }

// IsLarge reports whether it holds more than an ordinary request needs.
func (in *Inbox) IsLarge() bool { return len(in.buffer()) > smallest }

// MakeRoom makes Space non-empty, and reports whether the budget allowed it.
// want is how many unread bytes the caller needs, if it knows.
func (in *Inbox) MakeRoom(want int) bool {
	size, unread := len(in.buffer()), in.end-in.start
	switch {
	case unread == size:
		return in.resize(min(growth*size, sizeFor(max(want, size+1))))
	case size > batchSize && in.start > 0:
		in.Shrink() // A large request has been consumed.
	case in.end == size && size < batchSize && !in.Budget.Tight():
		in.resize(min(growth*size, batchSize)) // More is probably waiting, and one read can fetch it all.
	}
	if in.start > 0 {
		in.start, in.end = 0, copy(in.buffer(), in.Unread())
	}
	return true
}

// Shrink gives back the memory that the unread bytes do not need.
func (in *Inbox) Shrink() {
	if in.HasSlack() {
		in.resize(in.fittingSize())
	}
}

// Release drops the unread bytes and gives all memory back.
func (in *Inbox) Release() {
	in.start, in.end = 0, 0
	in.Shrink()
}

// fittingSize is the smallest size with room beyond the unread bytes.
func (in *Inbox) fittingSize() int {
	if unread := in.end - in.start; unread >= idleSize {
		return sizeFor(unread + 1)
	}
	return idleSize
}

func (in *Inbox) resize(size int) bool {
	old, unread, extra := in.borrowed, in.Unread(), 0
	if size > idleSize {
		extra = size
	}
	if old != nil {
		extra -= len(*old)
	}
	if size <= smallest || extra < 0 {
		in.Budget.Add(extra)
	} else if !in.Budget.Reserve(extra) {
		return false
	}
	if in.borrowed = nil; size > idleSize {
		in.borrowed = in.Budget.get(size)
	}
	in.start, in.end = 0, copy(in.buffer(), unread)
	if old != nil {
		in.Budget.put(old)
	}
	return true
}
