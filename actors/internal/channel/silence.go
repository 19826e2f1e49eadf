package channel

import (
	"sync/atomic"
	"time"
)

// A caller's silence may be the server's own doing. The server does not read while the whole
// process is paused, nor while it holds the caller's connection back. Afterwards
// it needs as long again, up to maxGrace, to read what has queued up. A deadline
// that falls in either period is put off, by maxGrace of listening at most.
const (
	maxGrace = 3 * time.Second
	// The clock ticks, and a deadline is put off, by this much at a time.
	step = 100 * time.Millisecond
	// A longer gap between two steps means that the whole process stood still: a
	// frozen VM, SIGSTOP, or no CPU.
	pauseThreshold = 500 * time.Millisecond
	// A shorter hold is the ordinary cost of a request, and puts no deadline off once
	// it is over.
	longHold = 20 * time.Millisecond
)

// Grace is how far one deadline has been put off. The zero value says that it has not been.
type Grace struct {
	spent time.Duration
	since time.Time // The current step began then. It is zero if that step is not counted.
}

// Extend returns how long to wait before judging a caller again whose silence may be
// the server's doing. It returns zero once the grace is spent.
func (g *Grace) Extend(now time.Time) time.Duration {
	if !g.since.IsZero() {
		if elapsed := now.Sub(g.since); elapsed > pauseThreshold {
			g.spent += step // The process ran for no longer, or the step would have ended.
		} else {
			g.spent += elapsed
		}
	}
	g.since = now
	return max(0, min(step, maxGrace-g.spent))
}

// suspend is Extend for a step in which the server does not listen, which costs
// the caller nothing.
func (g *Grace) suspend() time.Duration {
	g.since = time.Time{}
	return step
}

// catchUp is when the server will have read what queued up while it did not read.
// Like the other times here it is an uptime, which fits in an atomic.
type catchUp struct{ until atomic.Int64 }

func (c *catchUp) after(gap, now time.Duration) {
	c.until.Store(max(c.until.Load(), int64(now+min(gap, maxGrace))))
}

func (c *catchUp) isUnderway(now time.Duration) bool { return int64(now) < c.until.Load() }

// clock notices pauses of the process. One actor ticks it, and anyone may read it.
type clock struct {
	started  time.Time
	lastTick atomic.Int64
	catchUp  catchUp
}

func (c *clock) uptime() time.Duration { return time.Since(c.started) }

// tick returns the length of the pause that has just ended, or 0.
func (c *clock) tick() (pause time.Duration) {
	now := c.uptime()
	if gap := now - time.Duration(c.lastTick.Load()); gap > pauseThreshold {
		pause = gap
		c.catchUp.after(pause, now)
	}
	c.lastTick.Store(int64(now))
	return pause
}

// recovering is also true just after a pause, when timers race the first tick.
func (c *clock) recovering() bool {
	now := c.uptime()
	return now-time.Duration(c.lastTick.Load()) > pauseThreshold || c.catchUp.isUnderway(now)
}

// Holds records when one connection is held back. Its transport writes it, and
// its ChannelActor reads it.
type Holds struct {
	clock   *clock
	since   atomic.Int64 // It is zero while there is no hold.
	catchUp catchUp
}

// Hold begins a hold, unless one is under way.
func (h *Holds) Hold() {
	if h.since.Load() == 0 {
		h.since.Store(int64(max(h.clock.uptime(), 1)))
	}
}

// Release ends any hold.
func (h *Holds) Release() {
	since := time.Duration(h.since.Load())
	if since == 0 {
		return
	}
	if now := h.clock.uptime(); now-since >= longHold {
		h.catchUp.after(now-since, now)
	}
	h.since.Store(0)
}

// extraWait returns how much longer to wait for a broker whose deadline has passed,
// or zero if it has timed out.
func (h *Holds) extraWait(grace *Grace) time.Duration {
	since, now := time.Duration(h.since.Load()), h.clock.uptime()
	switch {
	case since != 0 && now-since >= longHold:
		return grace.suspend()
	case since != 0 || h.catchUp.isUnderway(now) || h.clock.recovering():
		return grace.Extend(time.Now())
	}
	return 0
}
