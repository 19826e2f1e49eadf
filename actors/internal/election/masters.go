package election

import (
	"maps"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A proxy sends a group's traffic to the broker that runs as its master. That is nobody from an election
// until the winner has taken its role: a slave refuses messages, and a deposed master would lose them.

const (
	// rolePollTime is how long a broker needs to learn of its role without a notice. It asks every 5 s.
	rolePollTime = 6 * time.Second
	// longestMastersWait is how long a request waits for the masters to change.
	longestMastersWait = time.Second
)

// masters is the leader's table of running masters, and the requests that wait for it to change.
type masters struct {
	addrs   map[string]string
	version uint64
	waiting []pendingRequest // The earliest comes first.
}

// awaitRole notes that a new master has yet to take its role. Without a sign of that, it is believed to
// have done so after the given time.
func (s *step) awaitRole(p *presence, atMost time.Duration) {
	s.updatePresence(p, func(p *presence) { p.awaitsRoleUntil = s.Now.Add(atMost) })
	s.Alarms = append(s.Alarms, Alarm{p.Group, s.Now.Add(atMost)})
}

// servingMaster returns the address of a group's master, or "". It reports false if it cannot tell.
func (s *step) servingMaster(name string) (addr string, isKnown bool) {
	g := s.groups.Get(name)
	if g == nil || g.IsMasterAssumed || s.whyUntrusted(name) != "" {
		return "", false
	}
	p := s.presenceOf(g, g.Master)
	awaitsRole := p != nil && s.Now.Before(p.awaitsRoleUntil)
	isStopping := p != nil && !p.unregisteredAt.IsZero()
	if awaitsRole || isStopping {
		return "", true
	}
	m, _ := g.member(g.Master)
	return m.Addr, true
}

// updateMasters brings a group's entry up to date, and answers the requests that need wait no longer.
func (s *step) updateMasters(name string) {
	table := &s.masters
	addr, isKnown := s.servingMaster(name)
	if oldAddr, wasKnown := table.addrs[name]; addr != oldAddr || isKnown != wasKnown {
		table.version++
		if isKnown {
			table.addrs[name] = addr
		} else {
			delete(table.addrs, name)
		}
	}
	for len(table.waiting) > 0 && s.answerMasters(table.waiting[0]) {
		table.waiting = table.waiting[1:]
	}
}

func (s *step) listMasters(c pendingRequest) {
	if !s.answerMasters(c) {
		s.masters.waiting = append(s.masters.waiting, c)
		s.Alarms = append(s.Alarms, Alarm{"", s.Now.Add(longestMastersWait)})
	}
}

// answerMasters reports false if the request must wait.
func (s *step) answerMasters(c pendingRequest) bool {
	r, _ := c.request.(*messages.ListMasters) // No other request comes here.
	if r.Known == s.masters.version && s.Now.Sub(c.since) < longestMastersWait {
		return false
	}
	reply := &messages.Masters{Version: s.masters.version, Addrs: map[string]string{}}
	if r.Group == "" {
		maps.Copy(reply.Addrs, s.masters.addrs)
	} else if addr, isKnown := s.masters.addrs[r.Group]; isKnown {
		reply.Addrs[r.Group] = addr
	}
	s.Answers = append(s.Answers, Answer{Ticket: c.ticket, Reply: reply, IsRead: true})
	return true
}

// resetMasters empties the table, and refuses the requests that wait for it.
func (s *step) resetMasters() {
	for _, c := range s.masters.waiting {
		s.answer(c.ticket, NotLeader())
	}
	s.masters = masters{addrs: map[string]string{}, version: s.masters.version + 1}
}
