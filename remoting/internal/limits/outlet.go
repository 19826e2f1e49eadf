package limits

import (
	"cmp"
	"io"
	"os"
	"sync/atomic"
	"time"
)

const (
	// A client must take this much of its replies in each stall timeout.
	writeChunk = 128 << 10
	// While others need the memory that a client holds, this replaces the stall timeout.
	tightStallTimeout = 250 * time.Millisecond
	// Time is counted in ticks, so that a pause of our own process counts as one.
	tick = 50 * time.Millisecond

	idle, dropped = 0, -1
)

// Outlet drops a client that stops taking its replies, which would otherwise keep
// their memory. It belongs to one goroutine at a time. Do not copy it.
type Outlet struct {
	Share        *Share
	StallTimeout time.Duration
	// Drop must make the write fail. It is called at most once, on another
	// goroutine, and End waits for it.
	Drop func(waited time.Duration)

	// ticks counts from 1 during a write. Otherwise it is idle or dropped.
	ticks       atomic.Int64
	chunks, own atomic.Int64
	isTicking   atomic.Bool
	hasDropped  atomic.Pointer[chan struct{}] // It is closed once Drop has returned.
}

// Write writes data, of which the client holds own bytes of the share.
func (o *Outlet) Write(w io.Writer, data []byte, own int) (written int, err error) {
	for n := 0; written < len(data) && err == nil; written += n {
		o.Begin(0, own)
		n, err = w.Write(data[written:min(len(data), written+writeChunk)])
		o.End()
		if o.ticks.Load() == dropped { // The write may have succeeded just then.
			err = cmp.Or(err, os.ErrDeadlineExceeded)
		}
	}
	return written, err
}

// Begin starts the clock: the client must now take so many bytes, and holds own bytes of
// the share meanwhile.
func (o *Outlet) Begin(bytes, own int) {
	o.chunks.Store(int64(1 + bytes/writeChunk))
	o.own.Store(int64(own))
	if o.ticks.CompareAndSwap(idle, 1) {
		o.keepTicking()
	}
}

// End stops the clock.
func (o *Outlet) End() {
	for {
		ticks := o.ticks.Load()
		if ticks == dropped {
			<-*o.hasDropped.Load()
			return
		}
		if o.ticks.CompareAndSwap(ticks, idle) {
			return
		}
	}
}

// keepTicking spares a busy connection a timer for each write.
func (o *Outlet) keepTicking() {
	if !o.isTicking.Load() && !o.isTicking.Swap(true) {
		time.AfterFunc(UntilNext(tick), o.tick)
	}
}

func (o *Outlet) tick() {
	o.isTicking.Store(false)
	ticks, patience := o.ticks.Load(), o.StallTimeout
	if ticks <= idle {
		return
	}
	if o.Share.isTight(o.own.Load()) {
		patience = min(patience, tightStallTimeout*time.Duration(o.chunks.Load()))
	}
	if waited := time.Duration(ticks) * tick; waited < patience {
		o.ticks.CompareAndSwap(ticks, ticks+1)
	} else if o.drop(ticks, waited) {
		return
	}
	o.keepTicking()
}

// drop reports false if the write has ended meanwhile.
func (o *Outlet) drop(ticks int64, waited time.Duration) bool {
	o.hasDropped.CompareAndSwap(nil, new(make(chan struct{})))
	if !o.ticks.CompareAndSwap(ticks, dropped) {
		return false
	}
	defer close(*o.hasDropped.Load())
	o.Drop(waited)
	return true
}

// UntilNext returns the time until the clock next shows a multiple of step. Timers that are set so
// expire together, and the process then wakes once for all connections and not once for each.
func UntilNext(step time.Duration) time.Duration {
	return step - time.Duration(time.Now().UnixNano())%step
}
