package election

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A proxy has a fixed list of each group's brokers, and checks each about once a second. It cannot send
// to a master that has joined since, so a member that it does not check is a danger to the group.

// checkGap is how long a member may go unchecked before it counts as unknown to the proxy.
const checkGap = 5 * time.Second

// proxyChecks is the latest unbroken series of checks of one broker.
type proxyChecks struct{ first, last time.Time }

func (s *step) noteCheck(r *messages.ListMasters) {
	for _, p := range s.presencesIn(r.Group) {
		if messages.IsSameAddr(p.Addr, r.ProxyAsksAbout) {
			s.updatePresence(p, func(p *presence) {
				if s.Now.Sub(p.checks.last) > checkGap {
					p.checks.first = s.Now
				}
				p.checks.last = s.Now
			})
		}
	}
}

// markUnknownToProxy sets IsUnknownToProxy for the live members that no proxy checks. It returns the text for
// the group's Obstacle, or "" if there are none.
func (v *View) markUnknownToProxy(g *group, state *messages.SyncState, now time.Time) (obstacle string) {
	var latest proxyChecks
	for _, p := range v.presencesIn(g.Name) {
		if p.checks.last.After(latest.last) {
			latest = p.checks
		}
	}
	if now.Sub(latest.last) > checkGap { // The group has no proxy.
		return ""
	}
	isOverdue := func(since time.Time) bool { return latest.last.Sub(since) > checkGap }
	for i, m := range state.Members {
		p := v.presenceOf(g, m.ID)
		if p.isHeard() && isOverdue(p.checks.last) && isOverdue(p.arrivedAt) && isOverdue(latest.first) {
			state.Members[i].IsUnknownToProxy = true
			obstacle = fmt.Sprintf("the proxy does not know the broker %d at %s; "+
				"run `namesrv haproxy` again, and reload it", m.ID, m.Addr)
		}
	}
	return obstacle
}
