package cluster

import (
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/actor-namesrv/namesrv/actors/backend"
	"github.com/actor-namesrv/namesrv/actors/kit"
)

type (
	confirm struct {
		kit.Internal
		since time.Time
		done  func(isLeader bool)
	}
	// acknowledged says that a member has taken this one for its leader, in answer to a call.
	acknowledged struct {
		kit.Internal
		member string
		sentAt time.Time
	}
)

// leadership is the actor's state while its member leads.
type leadership struct {
	ledTerm  uint64 // It is zero while the member does not lead.
	ledSince time.Time
	// For each member, these have when the latest call that it has acknowledged was sent, and when
	// its latest answer came.
	ackedAt, heardAt map[string]time.Time
	confirming       []*confirm
}

// Confirm is Raft's VerifyLeader, except that it counts only calls that were sent after since. A
// leader that has been frozen finds answers to earlier ones waiting in its sockets.
func (g *Group) Confirm(since time.Time, done func(isLeader bool)) {
	if !g.self.Offer(&confirm{since: since, done: done}) {
		done(false)
	}
}

func (a *groupActor) confirm(c *confirm) {
	if a.openState == nil || a.ledTerm == 0 || c.since.Before(a.ledSince) {
		c.done(false)
		return
	}
	a.confirming = append(a.confirming, c)
	a.checkTimersNow()
	a.answerConfirmations()
}

func (a *groupActor) answerConfirmations() {
	if len(a.confirming) == 0 {
		return
	}
	voters := a.view.Load().survey.voters()
	isSameTerm := a.raft.CurrentTerm() == a.ledTerm
	for len(a.confirming) > 0 {
		first, votes := a.confirming[0], 0
		for _, id := range voters {
			if id == a.memberID || a.ackedAt[id].After(first.since) {
				votes++
			}
		}
		isConfirmed := isSameTerm && 2*votes > len(voters)
		if !isConfirmed && time.Since(first.since) < backend.AnswerTime {
			return
		}
		a.confirming = a.confirming[1:]
		first.done(isConfirmed)
	}
}

// followLeadership tells the machine that it leads only once it has been given the whole log. That
// also waits for every link, one of which may lead to a group that has replaced this one.
func (a *groupActor) followLeadership(s survey, now time.Time) {
	term := a.raft.CurrentTerm()
	leads := s.leader == s.self && s.hasTriedAll()
	if a.ledTerm != 0 && (!leads || term != a.ledTerm) {
		a.stepDown()
	}
	if leads && a.ledTerm == 0 {
		a.takeOver(term, now)
	}
	a.answerConfirmations()
	if a.raft.State() == raft.Follower && s.isTurnToStand(now.Sub(a.raft.LastContact())) {
		a.checkTimersNow()
	}
}

func (a *groupActor) takeOver(term uint64, now time.Time) {
	m := a.member
	a.ledTerm, a.ledSince = term, now
	a.runJob(func() error { return m.raft.Barrier(callTimeout).Error() }, func(err error) {
		switch {
		case a.ledSince != now || a.ledTerm == 0: // That time as the leader is over.
		case err != nil:
			a.stepDown()
		default:
			a.machine.Lead(true)
		}
	})
}

func (a *groupActor) stepDown() {
	a.machine.Lead(false)
	for _, c := range a.confirming {
		c.done(false)
	}
	a.ledTerm, a.confirming = 0, nil
}

// isTurnToStand makes a follower stand as soon as its leader has timed out. By itself Raft looks only
// every one to two timeouts, and each of a majority must have looked.
func (s survey) isTurnToStand(silence time.Duration) bool {
	const turn = 100 * time.Millisecond // The members stand one by one, or they would split the vote.
	ahead := slices.DeleteFunc(s.voters(), func(id string) bool { return id >= s.self || id == s.leader })
	return s.isVoter(s.self) && s.hasTriedAll() && silence >= electionTimeout+time.Duration(len(ahead))*turn
}
