package election

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A handover is the replacement of a master that is still running. That master must step down before any
// other member learns of the election. A slave that takes a new role hangs up on it, and a master that has
// lost its slaves acknowledges messages alone, even with allAckInSyncStateSet. Those would be lost.
//
// A broker learns of an election from a notice or from its own poll, so both are held back.

const (
	// proxyCutTime is how long even the outgoing master's notice waits. Proxies take the traffic off that
	// master meanwhile, so it refuses no message as a slave, and its successor can copy the last ones.
	proxyCutTime = 100 * time.Millisecond
	// stepDownTime is how long the others wait for an outgoing master that has been sent its new role. It
	// stops taking messages first, but may answer only a minute later, when its check of transactions has ended.
	stepDownTime = time.Second
	// longestPollWait is how long a poll waits for a handover. It is less than a broker's timeout of 3 s.
	longestPollWait = 2 * time.Second
)

// beginEpoch has the members told of an election. formerID is the master before it, or zero.
func (s *step) beginEpoch(g *group, formerID int64) {
	winner, former := s.presenceOf(g, g.Master), s.presenceOf(g, formerID)
	hasNewMaster := winner != nil && g.Master != formerID
	var delay time.Duration
	if hasNewMaster && s.serves {
		s.awaitRole(winner, rolePollTime)
		if former.isAlive() {
			delay = proxyCutTime
		}
	}
	// A master that has unregistered has closed its port too, so it takes neither messages nor notices.
	mustStepDown := hasNewMaster && former.isHeard() && former.unregisteredAt.IsZero()
	switch {
	case mustStepDown && s.serves: // A notice may not reach it, so it gets the time of one poll.
		s.awaitStepDown(g, former, rolePollTime)
	case mustStepDown: // A follower waits for nothing, but may have to resume the handover.
		s.updatePresence(former, func(p *presence) { p.stepsDownBy = s.Now })
	}
	s.scheduleNotices(g, delay, func(*presence) bool { return true })
}

// resumeHandover has a new leader wait for a replaced master that is not known to have stepped down.
func (s *step) resumeHandover(g *group) {
	for _, p := range s.heardMembers(g) {
		if p.ID != g.Master && !p.stepsDownBy.IsZero() && p.log.end.epoch < g.MasterEpoch {
			s.awaitStepDown(g, p, rolePollTime)
		}
	}
}

// awaitStepDown has the other members wait for an outgoing master. Without a sign that it has stepped
// down, it is believed to have done so after the given time.
func (s *step) awaitStepDown(g *group, outgoing *presence, atMost time.Duration) {
	s.updatePresence(s.presence(outgoing.Broker), func(p *presence) { p.stepsDownBy = s.Now.Add(atMost) })
	s.Alarms = append(s.Alarms, Alarm{g.Name, s.Now.Add(atMost)})
	if winner := s.presenceOf(g, g.Master); winner != nil {
		s.awaitRole(winner, atMost+rolePollTime)
	}
}

// noteRoleSent shortens the wait for p, if that is an outgoing master, because its new role is on its way.
func (s *step) noteRoleSent(g *group, p *presence) {
	if p != nil && p.stepsDownBy.Sub(s.Now) > stepDownTime {
		s.awaitStepDown(g, p, stepDownTime)
	}
}

// outgoingMaster returns the member that the others are waiting for, or nil. g may be nil.
func (s *step) outgoingMaster(g *group) *presence {
	if g == nil {
		return nil
	}
	for _, m := range g.Members {
		p := s.presenceOf(g, m.ID)
		if p.isHeard() && p.ID != g.Master && s.Now.Before(p.stepsDownBy) {
			return p
		}
	}
	return nil
}

// mustHoldPoll reports whether a request for a group's state must wait for a handover. The request does
// not say who asks, so the outgoing master is recognised by the channel of its heartbeats.
func (s *step) mustHoldPoll(name string) bool {
	outgoing := s.outgoingMaster(s.groups.Get(name))
	return outgoing != nil && outgoing.channel != s.Channel
}

// answerPoll answers a request for a group's state that need not wait. During a handover, that is how the
// outgoing master learns of its role if it takes no notices.
func (s *step) answerPoll(ticket Ticket, poll *messages.GetSyncState) {
	g := s.groups.Get(poll.Group)
	s.noteRoleSent(g, s.outgoingMaster(g))
	s.Answers = append(s.Answers, Answer{Ticket: ticket, Reply: s.Answer(poll), IsRead: true})
}

// decideHeldPoll decides a request for a group's state that arrived during a handover, at since.
func (s *step) decideHeldPoll(poll *messages.GetSyncState, since time.Time) decision {
	switch refuseAt := since.Add(longestPollWait); {
	case s.outgoingMaster(s.groups.Get(poll.Group)) == nil:
		return decision{reply: s.Answer(poll)}
	case s.Now.Before(refuseAt):
		return decision{after: refuseAt}
	}
	return refuse(messages.ErrFailed, "the former master of "+poll.Group+" has yet to step down; ask again")
}
