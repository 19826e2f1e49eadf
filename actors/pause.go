package actors

import (
	"sync/atomic"
	"time"
)

const (
	tickInterval = 100 * time.Millisecond
	// A longer gap between the Supervisor's ticks means that the whole process
	// stood still: a frozen VM, SIGSTOP, or no CPU.
	pauseThreshold = 500 * time.Millisecond
)

// pauseDetector is written by the Supervisor and read by anyone. Times are
// uptimes.
type pauseDetector struct {
	lastTick   atomic.Int64
	graceUntil atomic.Int64
}

// tick returns the length of the pause that has just ended, or 0.
func (p *pauseDetector) tick(now time.Duration) time.Duration {
	gap, last := time.Duration(0), time.Duration(p.lastTick.Load())
	if last > 0 && now-last > pauseThreshold {
		gap = now - last
		p.graceUntil.Store(int64(now + maxGrace))
	}
	p.lastTick.Store(int64(max(now, 1)))
	return gap
}

// recovering is also true just after a pause, when timers race the first tick.
func (p *pauseDetector) recovering(now time.Duration) bool {
	return now-time.Duration(p.lastTick.Load()) > pauseThreshold || int64(now) < p.graceUntil.Load()
}

// Recovering reports whether the process was paused in the last few seconds.
// What peers sent meanwhile may still be unread, so none should be judged idle.
func (ns *NameServer) Recovering() bool {
	return !ns.core.stopping.Load() && ns.core.pause.recovering(ns.core.uptime())
}
