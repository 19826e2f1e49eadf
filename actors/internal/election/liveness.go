package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	defaultTimeout = 10 * time.Second
	// presumedAliveTime is how long a new leader waits for a master's first heartbeat. Brokers need
	// some seconds to find a node that has restarted, and a master may take longer than its slave.
	presumedAliveTime = 10 * time.Second
	// discoveryTime is how long a running broker needs to find a leader. It looks for the nodes every
	// 3 s, and sends a heartbeat each second.
	discoveryTime = 5 * time.Second
)

// LeaseRef names a broker and a channel that holds, or held, its lease.
type LeaseRef struct {
	Broker  Broker
	Channel routing.Channel
}

// Lease returns the channel and the deadline of a broker that is alive.
func (v *View) Lease(b Broker) (routing.Lease, bool) {
	if p := v.presence(b); p.isAlive() {
		return routing.Lease{Channel: p.channel, Deadline: p.deadline}, true
	}
	return routing.Lease{}, false
}

// BrokersOn returns the live brokers whose latest heartbeat came through a channel.
func (v *View) BrokersOn(channel routing.Channel) []Broker {
	return slices.SortedFunc(v.onChannel.Get(channel).Keys(), compareBrokers)
}

func (s *step) heartbeat(r *messages.ControllerHeartbeat) messages.Reply {
	b, g := Broker{r.Cluster, r.Group, r.ID, r.Addr}, s.groups.Get(r.Group)
	if refusal := s.checkRoom(b); refusal != nil {
		return refusal
	}
	if m, hasID := g.member(r.ID); hasID && m.Addr != r.Addr {
		s.warn("ignoring a heartbeat that is not from the member with its id; two processes may hold that id",
			r.Group, fmt.Sprintf("id %d is %s, and not %s", r.ID, m.Addr, r.Addr))
	}
	old := s.presence(b)
	next := &presence{
		Broker: b, channel: s.Channel, heardAt: s.Now, deadline: s.Now.Add(cmp.Or(r.Timeout, defaultTimeout)),
		arrivedAt: old.presentSince(s.Now), priority: r.Priority, log: old.lastLog().followedBy(r, s.Env),
	}
	// A registration is usually a sign of a restart, but a running broker also registers while its group
	// is unknown. A starting broker sends no heartbeat until it has registered successfully. So one that
	// sends a heartbeat without that has been running all along.
	if !g.has(b) || old != nil && old.wasRefused {
		next.log.hasRestarted = false
	}
	if old.isHeard() {
		next.notice = old.notice
	} else if g != nil && (!old.isAlive() || r.Epoch < g.MasterEpoch) {
		next.notice.epoch = g.MasterEpoch
	}
	if old != nil {
		next.checks = old.checks
	}
	if old.isAlive() && s.Registered.Addr != r.Addr && g != nil && g.Master == r.ID {
		next.unregisteredAt = old.unregisteredAt
	}
	if old != nil && g != nil && next.log.latestEpoch() < int64(g.MasterEpoch) {
		next.awaitsRoleUntil = old.awaitsRoleUntil
	}
	if old.isHeard() && g != nil && r.Epoch < g.MasterEpoch { // In the new epoch, it would be a slave already.
		next.stepsDownBy = old.stepsDownBy
	}
	s.setPresence(b, next)
	s.warnIfUntrusted(g, next)
	s.advance(r.Group)
	return &messages.Done{}
}

// Expire ends a lease on env.Channel that has run out. If a heartbeat has overtaken
// the timeout, it only lists the lease to be timed again.
func (n *Node) Expire(b Broker, env Env) Outcome {
	s := step{Node: n, Env: env}
	p := n.presence(b)
	hasExpired := p.isAlive() && p.channel == env.Channel && !env.Now.Before(p.deadline)
	if hasExpired {
		s.markDead(p, messages.ElectionTimeout)
		s.advance(b.Group)
	} else {
		s.Leases = append(s.Leases, LeaseRef{b, env.Channel})
	}
	return s.Outcome
}

// Disconnect marks as dead the brokers whose latest heartbeat came through env.Channel.
func (n *Node) Disconnect(env Env) Outcome {
	s, brokers := step{Node: n, Env: env}, n.BrokersOn(env.Channel)
	for _, b := range brokers {
		s.markDead(n.presence(b), messages.ElectionDisconnected)
	}
	// Elections start only when all are marked dead, or one of these brokers could win.
	for _, b := range brokers {
		s.advance(b.Group)
	}
	return s.Outcome
}

// Doubt must be called in place of [Node.Disconnect] if this node's own pause may have caused the
// close. The brokers are presumed alive until their leases end.
func (n *Node) Doubt(env Env) Outcome {
	s := step{Node: n, Env: env}
	for _, b := range n.BrokersOn(env.Channel) {
		s.updatePresence(n.presence(b), func(p *presence) { p.isPresumedAlive = true })
		s.Leases = append(s.Leases, LeaseRef{b, env.Channel})
	}
	return s.Outcome
}

// markDead records a member's death. It forgets a broker that is not a member.
func (s *step) markDead(p *presence, death messages.ElectionReason) {
	if s.groups.Get(p.Group).has(p.Broker) {
		s.updatePresence(p, func(p *presence) { p.death, p.isPresumedAlive = death, false })
	} else {
		s.setPresence(p.Broker, nil)
	}
}

// presumeMasterAlive gives a group's master time to find this leader. A master that this node has seen
// to disconnect or restart gets none.
func (s *step) presumeMasterAlive(g *group) {
	m, hasMaster := g.member(g.Master)
	if p := s.presenceOf(g, g.Master); hasMaster && (p == nil || p.death == messages.ElectionTimeout) {
		b := g.broker(m)
		deadline := s.Now.Add(presumedAliveTime)
		s.setPresence(b, &presence{Broker: b, log: p.lastLog(), deadline: deadline, isPresumedAlive: true})
	}
}

// forgetPresumedMasters undoes presumeMasterAlive and inquire, whose presences are on channel 0.
func (s *step) forgetPresumedMasters() {
	for _, b := range s.BrokersOn(0) {
		if p := s.presence(b); p.inquiry.death != "" {
			s.updatePresence(p, func(p *presence) {
				p.death, p.isPresumedAlive, p.inquiry = p.inquiry.death, false, inquiry{}
			})
		} else if p.isPresumedAlive {
			s.setPresence(b, nil)
		}
	}
}

// afterGroupChange updates the presences after a group has changed or been removed. old may be nil.
func (s *step) afterGroupChange(name string, old *group) {
	g := s.groups.Get(name)
	isNewEpoch := g != nil && g.MasterEpoch != cmp.Or(old, &group{}).MasterEpoch
	// A death from before a broker was elected must not depose it.
	isFirstElection := isNewEpoch && old != nil && old.MasterEpoch == 0
	for _, p := range s.presencesIn(name) {
		switch {
		case !old.has(p.Broker) && !g.has(p.Broker):
			// The change says nothing about a broker that is not a member. One that is starting
			// must stay known between its attempts, or a rebuild would overlook its log.
		case !p.isHeard() && !g.has(p.Broker), isFirstElection && !p.isAlive():
			s.setPresence(p.Broker, nil)
		case g.has(p.Broker) && g.showsInSync(p.ID, old):
			s.updatePresence(p, func(p *presence) { p.log = p.log.knownInSync() })
		}
	}
	if isNewEpoch {
		s.beginEpoch(g, cmp.Or(old, &group{}).Master)
	}
}
