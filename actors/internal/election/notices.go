package election

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// noticeInterval is the time between attempts to deliver a notice. It doubles with each notice that is
// delivered and not answered, since that holds one of the broker's 16 admin threads.
const noticeInterval, longestNoticeInterval = time.Second, time.Minute

// dueNotice is a notice that a broker has yet to answer. The zero dueNotice is none.
type dueNotice struct {
	epoch  int32
	nextAt time.Time
	pause  time.Duration // It is how long to wait after the latest delivery, or zero before the first.
}

// scheduleNotices decides which of the members that are heard must be notified of the current master.
// It cancels the notices of the others.
func (s *step) scheduleNotices(g *group, delay time.Duration, needsNotice func(*presence) bool) {
	if delay > 0 {
		s.Alarms = append(s.Alarms, Alarm{g.Name, s.Now.Add(delay)})
	}
	for _, p := range s.heardMembers(g) {
		s.updatePresence(p, func(p *presence) {
			p.notice = dueNotice{}
			if needsNotice(p) {
				p.notice = dueNotice{epoch: g.MasterEpoch, nextAt: s.Now.Add(delay)}
			}
		})
	}
}

// notify adds the notices that are due to the outcome. It notifies only members that are heard: a notice
// names no group, so any broker that had taken over a dead member's address would obey it.
func (s *step) notify(name string) {
	g := s.groups.Get(name)
	sendsNotices := s.serves && s.Settings.NotifyBrokerRoleChanged
	if !sendsNotices || g == nil || g.Master == 0 || s.whyUntrusted(name) != "" {
		return
	}
	var state *messages.SyncState
	outgoing := s.outgoingMaster(g)
	for _, m := range g.Members {
		p := s.presenceOf(g, m.ID)
		isDue := p.isHeard() && p.notice.epoch == g.MasterEpoch && !s.Now.Before(p.notice.nextAt)
		waitsForOutgoing := outgoing != nil && outgoing.ID != m.ID
		if !isDue || waitsForOutgoing {
			continue
		}
		if state == nil {
			state = s.describe(g)
			s.Alarms = append(s.Alarms, Alarm{name, s.Now.Add(noticeInterval)})
		}
		s.updatePresence(p, func(p *presence) { p.notice.nextAt = s.Now.Add(noticeInterval) })
		notice := messages.RoleNotice{To: state.Member(p.ID), Group: *state}
		if p.ID == g.Master {
			notice.NotifiedSlaves = s.notifiedSlaves(g)
		}
		s.Notices = append(s.Notices, notice)
	}
}

// notifiedSlaves returns the addresses of the slaves that are heard, and have no notice left to answer.
func (s *step) notifiedSlaves(g *group) (addrs []string) {
	for _, p := range s.heardMembers(g) {
		if p.ID != g.Master && p.notice.epoch != g.MasterEpoch {
			addrs = append(addrs, p.Addr)
		}
	}
	return addrs
}

// Told says how far a notice has got. One that the broker has answered is not sent again.
func (n *Node) Told(notice messages.RoleNotice, progress messages.NoticeProgress, env Env) Outcome {
	s, name := step{Node: n, Env: env}, notice.Group.Name
	g := n.groups.Get(name)
	p := n.presenceOf(g, notice.To.ID)
	if !p.isHeard() || p.notice.epoch != notice.Group.MasterEpoch {
		return s.Outcome
	}
	switch progress {
	case messages.NoticeSent:
		pause := min(2*max(p.notice.pause, noticeInterval), longestNoticeInterval)
		s.updatePresence(p, func(p *presence) { p.notice.pause, p.notice.nextAt = pause, env.Now.Add(pause) })
		s.Alarms = append(s.Alarms, Alarm{name, env.Now.Add(pause)})
		if isFirst := p.notice.pause == 0; isFirst && env.Now.Before(p.awaitsRoleUntil) {
			s.awaitRole(n.presence(p.Broker), messages.NoticeReplyTime)
		}
		s.noteRoleSent(g, p)
	case messages.NoticeObeyed:
		s.updatePresence(p, func(p *presence) {
			p.notice, p.awaitsRoleUntil, p.stepsDownBy = dueNotice{}, time.Time{}, time.Time{}
		})
	case messages.NoticeRefused:
		s.updatePresence(p, func(p *presence) { p.notice = dueNotice{} })
		if env.Now.Before(p.awaitsRoleUntil) {
			s.awaitRole(n.presence(p.Broker), rolePollTime)
		}
		if env.Now.Before(p.stepsDownBy) {
			s.awaitStepDown(g, p, rolePollTime)
		}
	}
	s.advance(name)
	return s.Outcome
}
