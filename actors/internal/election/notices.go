package election

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const noticeInterval = time.Second

// scheduleNotices decides which of the members that are heard must be notified of the current master.
// It cancels the notices of the others.
func (s *step) scheduleNotices(g *group, needsNotice func(*presence) bool) {
	for _, p := range s.heardMembers(g) {
		s.updatePresence(p, func(p *presence) {
			p.noticeEpoch, p.nextNoticeAt = 0, time.Time{}
			if needsNotice(p) {
				p.noticeEpoch = g.MasterEpoch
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
	for _, m := range g.Members {
		p := s.presenceOf(g, m.ID)
		if !p.isHeard() || p.noticeEpoch != g.MasterEpoch || s.Now.Before(p.nextNoticeAt) {
			continue
		}
		if state == nil {
			state = s.describe(g)
			s.Alarms = append(s.Alarms, Alarm{name, s.Now.Add(noticeInterval)})
		}
		s.updatePresence(p, func(p *presence) { p.nextNoticeAt = s.Now.Add(noticeInterval) })
		s.Notices = append(s.Notices, messages.RoleNotice{To: state.Member(m.ID), Group: *state})
	}
}

// Told says that a broker has answered a notice, so that it is not sent again.
func (n *Node) Told(notice messages.RoleNotice, env Env) Outcome {
	s := step{Node: n, Env: env}
	p := n.presenceOf(n.groups.Get(notice.Group.Name), notice.To.ID)
	if p.isHeard() && p.noticeEpoch == notice.Group.MasterEpoch {
		s.updatePresence(p, func(p *presence) { p.noticeEpoch = 0 })
	}
	return s.Outcome
}
