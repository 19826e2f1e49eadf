package election

import (
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// A broker that is told to stop unregisters and closes its port at once, but keeps its connection to the
// controller for some 10 s more. Its group would take no messages for that long.

// Unregistered says that a group's master has unregistered from the name server that this node runs in.
func (n *Node) Unregistered(broker messages.Broker, env Env) Outcome {
	s, g := step{Node: n, Env: env}, n.groups.Get(broker.Group)
	if g == nil {
		return s.Outcome
	}
	if p := n.presenceOf(g, g.Master); p.isHeard() && p.Addr == broker.Addr {
		s.updatePresence(p, func(p *presence) { p.unregisteredAt = env.Now })
		s.advance(g.Name)
	}
	return s.Outcome
}

// replaceStopping returns the entry that replaces a master which has unregistered, or nil. It waits for
// a slave that has the master's whole log, since the master goes on serving that while it stops.
func (s *step) replaceStopping(g *group) *entry {
	master := s.presenceOf(g, g.Master)
	if !master.isHeard() || master.unregisteredAt.IsZero() || s.checkUsable(g.Name) != nil {
		return nil
	}
	if isLogFinal := master.heardAt.After(master.unregisteredAt); !isLogFinal {
		return nil
	}
	candidates := slices.DeleteFunc(s.heardMembers(g), func(p *presence) bool {
		return p.ID == g.Master || !s.isSafe(g, p) || p.log.end.offset < master.log.end.offset
	})
	if len(candidates) == 0 {
		return nil
	}
	return s.electionEntry(g, slices.MinFunc(candidates, byRank).ID, messages.ElectionStopped)
}
