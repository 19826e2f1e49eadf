package election

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// A killed master's connections close at slightly different times, so a node that still hears it is
	// soon asked again. The pause then doubles, up to the time between two heartbeats.
	firstInquiryPause, longestInquiryPause = 10 * time.Millisecond, time.Second
	// inquiryTime is how long the leader waits for the result of an inquiry before it starts another.
	inquiryTime = time.Second
)

// inquiry is what the other nodes have said about a master that the leader does not hear.
type inquiry struct {
	// death is how the leader lost the master. It is empty if there has been no inquiry.
	death messages.ElectionReason
	// isOver says that no node hears the master.
	isOver bool
	// pause is the time until the other nodes are asked again.
	pause time.Duration
	// witness is the node that last said that it hears the master, at witnessedAt.
	witness     string
	witnessedAt time.Time
}

// inquire presumes a lost master alive until the other nodes have been asked, since it may only have
// lost its way to this one. The end of the lease that it gets here starts the next round.
func (s *step) inquire(name string) {
	g := s.groups.Get(name)
	if g == nil || g.Unconfirmed || !s.serves || !s.HasOtherNodes {
		return
	}
	p := s.presenceOf(g, g.Master)
	if p == nil || p.isAlive() || p.inquiry.isOver || p.death == messages.ElectionRestarted {
		return
	}
	s.updatePresence(p, func(p *presence) {
		p.inquiry.death = cmp.Or(p.inquiry.death, p.death)
		p.death, p.isPresumedAlive = "", true
		p.channel, p.deadline = 0, s.Now.Add(inquiryTime)
	})
	s.Inquiries = append(s.Inquiries, p.Broker)
}

// Inquired takes the replies of those nodes that have answered an inquiry about a master in time.
func (n *Node) Inquired(master Broker, replies []*messages.Heard, env Env) Outcome {
	s := step{Node: n, Env: env}
	p := n.presence(master)
	if !p.isAlive() || p.inquiry.death == "" { // It has been heard meanwhile, or this node no longer leads.
		return s.Outcome
	}
	next := p.inquiry.after(replies, master, env.Now)
	s.updatePresence(p, func(p *presence) { p.inquiry, p.deadline = next, env.Now.Add(next.pause) })
	if next.isOver {
		s.markDead(n.presence(master), next.death)
		s.advance(master.Group)
	} else if next.pause == longestInquiryPause {
		s.warn("keeping a master that only another node hears; check its controllerAddr and its network",
			master.Group, fmt.Sprintf("%s is heard by %s", master.Addr, next.witness))
	}
	return s.Outcome
}

// after returns the inquiry as it is after one more round of replies.
func (i inquiry) after(replies []*messages.Heard, master Broker, now time.Time) inquiry {
	// A witness that does not answer, or has just restarted, counts for a while as still hearing the master.
	isWitnessed := now.Sub(i.witnessedAt) < presumedAliveTime
	for _, reply := range replies {
		if reply.Node == i.witness && !reply.IsUnsure {
			isWitnessed = false
		}
	}
	for _, reply := range replies {
		if _, hears := findHeard(reply, master.Group, master.ID, master.Addr); hears {
			i.witness, i.witnessedAt, isWitnessed = reply.Node, now, true
		}
	}
	i.isOver = !isWitnessed
	i.pause = min(max(2*i.pause, firstInquiryPause), longestInquiryPause)
	return i
}

func findHeard(reply *messages.Heard, group string, id int64, addr string) (messages.HeardBroker, bool) {
	for _, b := range reply.Brokers[group] {
		if b.ID == id && b.Addr == addr {
			return b, true
		}
	}
	return messages.HeardBroker{}, false
}

// Heard returns the brokers whose heartbeats reach this node, of one group or, for "", of all.
func (v *View) Heard(group string, now time.Time) map[string][]messages.HeardBroker {
	names, heard := v.presences.Keys(), map[string][]messages.HeardBroker{}
	if group != "" {
		names = slices.Values([]string{group})
	}
	for name := range names {
		for _, p := range v.presencesIn(name) {
			if p.isHeard() {
				isNew := now.Sub(p.arrivedAt) < discoveryTime
				heard[name] = append(heard[name], messages.HeardBroker{ID: p.ID, Addr: p.Addr, IsNew: isNew})
			}
		}
	}
	return heard
}

// markSoleHearers sets HeardOnlyBy. If that node stopped, the others would take a running member for dead.
func markSoleHearers(state *messages.SyncState, nodes []*messages.Heard) {
	for i, m := range state.Members {
		hearers := slices.DeleteFunc(slices.Clone(nodes), func(node *messages.Heard) bool {
			_, hears := findHeard(node, state.Name, m.ID, m.Addr)
			return !hears
		})
		if len(hearers) == 1 && len(nodes) > 1 {
			state.Members[i].HeardOnlyBy = hearers[0].Node
		}
	}
}

// whyPartlyHeard names the members that some nodes hear and others do not, or returns "". A leader
// elects only a member that it hears itself.
func whyPartlyHeard(g *group, nodes []*messages.Heard) string {
	var causes []string
	for _, m := range g.Members {
		var isRunning bool
		var notHearing []string
		for _, node := range nodes {
			if b, hears := findHeard(node, g.Name, m.ID, m.Addr); hears {
				isRunning = isRunning || !b.IsNew
			} else if !node.IsUnsure {
				notHearing = append(notHearing, node.Node)
			}
		}
		if isRunning && len(notHearing) > 0 {
			slices.Sort(notHearing)
			causes = append(causes,
				fmt.Sprintf("the broker %d at %s is not heard by %s",
					m.ID, m.Addr, strings.Join(notHearing, " or ")))
		}
	}
	if len(causes) == 0 {
		return ""
	}
	return strings.Join(causes, ", and ") +
		"; list every node in each broker's controllerAddr and restart it, slaves first, or mend its network"
}
