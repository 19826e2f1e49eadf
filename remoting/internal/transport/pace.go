package transport

import "time"

// While others wait for memory, a request that holds some must keep arriving at
// leastProgress a second. The second is counted in looks, so that a pause of our
// own process counts as one.
const (
	leastProgress = 32 << 10
	looksAllowed  = 5
	lookInterval  = time.Second / looksAllowed
)

// pace follows the arrival of one large request.
type pace struct {
	nextLook time.Time // Zero before the first.
	arrived  int       // By the last look that found progress.
	looks    int       // Since that one.
}

func (p *pace) begin(now time.Time, arrived int) {
	*p = pace{nextLook: now.Add(lookInterval), arrived: arrived}
}

func (p *pace) look(now time.Time, arrived int) {
	switch {
	case p.nextLook.IsZero() || now.Before(p.nextLook):
	case arrived-p.arrived >= leastProgress:
		p.begin(now, arrived)
	default:
		p.nextLook = now.Add(lookInterval)
		p.looks++
	}
}

// isOverdue reports whether the connection must give up its request's memory.
func (c *conn) isOverdue() bool {
	return c.pace.looks >= looksAllowed && len(c.in.Unread())-c.pace.arrived < leastProgress && c.in.IsClaimed() && c.server.budget.IsContended()
}
