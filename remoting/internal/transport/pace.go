package transport

import "time"

// While others wait for memory, a request that holds some must arrive fast enough
// to be whole before their wait is hopeless. Time is counted in looks, so that a
// pause of our own process counts as one.
const (
	secondsToArrive = 15 // Less than limits.LongestWait.
	leastProgress   = 32 << 10
	looksPerSecond  = 5
	lookInterval    = time.Second / looksPerSecond
)

// pace follows the arrival of one large request, from when it got its memory.
type pace struct {
	nextLook time.Time // Zero before the first.
	length   int
	looks    int
	// The last look that found enough progress, and what had arrived by then.
	goodLook, arrived int
}

func (p *pace) begin(now time.Time, arrived, length int) {
	*p = pace{nextLook: now.Add(lookInterval), length: length, arrived: arrived}
}

func (p *pace) look(now time.Time, arrived int) {
	if p.nextLook.IsZero() || now.Before(p.nextLook) {
		return
	}
	p.nextLook = now.Add(lookInterval)
	if p.looks++; p.hasProgressed(arrived) {
		p.goodLook, p.arrived = p.looks, arrived
	}
}

// hasProgressed reports whether a second's due has arrived since the last good look.
func (p *pace) hasProgressed(arrived int) bool {
	secondsLeft := max(1, secondsToArrive-p.goodLook/looksPerSecond)
	return arrived-p.arrived >= max(leastProgress, (p.length-p.arrived)/secondsLeft)
}

// isOverdue reports whether the connection must give up its request's memory.
func (c *conn) isOverdue() bool {
	return c.pace.looks-c.pace.goodLook >= looksPerSecond && !c.pace.hasProgressed(len(c.in.Unread())) &&
		c.in.IsClaimed() && c.server.budget.IsContended()
}
