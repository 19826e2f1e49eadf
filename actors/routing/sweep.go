package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// sweepDelay is two of a broker's longest registration periods, so that every part of a split
// registration has time to arrive.
const sweepDelay = 2 * longestRegistrationPeriod

// Every live broker registers at least once within this time.
const longestRegistrationPeriod = time.Minute

// sweep tracks the removal of a restored group's topics that were deleted while the server was down.
// A registration does not say whether it lists all topics. So the master is told to register for as
// long as the sweep is pending, and the sweep is put off if the list may be incomplete.
type sweep struct {
	pending  bool      // The group may have restored queues that its master has not declared.
	at       time.Time // The sweep is due then. It is zero until the master registers several topics.
	asked    bool      // The master has been told to register.
	answered bool      // The master has registered since it was told to.
}

// askForAllTopics reports whether a broker must be told to register, whatever its DataVersion,
// because its group has a sweep pending. If the broker is the master, it records that it was asked.
func (s *step) askForAllTopics(m *member) bool {
	g := s.groups.Get(m.Group)
	if g.sweep.pending && !g.sweep.asked && m.ID == messages.MasterID {
		g = g.clone()
		g.sweep.asked = true
		s.putGroup(g)
	}
	return g.sweep.pending
}

// scheduleSweep must be called when g's master sends a registration that may list all its topics.
func (s *step) scheduleSweep(g *group) {
	g.sweep.answered = g.sweep.asked
	if g.sweep.pending && g.sweep.at.IsZero() {
		g.sweep.at = s.Now.Add(sweepDelay)
		s.SweepAt = g.sweep.at
	}
}

// Sweep drops the restored queues that a group's master has not declared, and returns how many. It
// does nothing before [Outcome.SweepAt]. If the master may have sent only some of its topics, Sweep
// drops nothing, and the outcome of the master's next registration has a new time.
func (t *Tables) Sweep(group string, now time.Time) (dropped int) {
	g := t.groups.Get(group)
	if g == nil || g.sweep.at.IsZero() || now.Before(g.sweep.at) {
		return 0
	}
	// Every RocketMQ broker has a topic with the name of its group, so a full list includes that.
	lacksOwnTopic := t.queueOn(group, group).restored
	hasNotAnswered := g.sweep.asked && !g.sweep.answered
	g = g.clone()
	if lacksOwnTopic || hasNotAnswered {
		g.sweep.at = time.Time{}
		t.putGroup(g)
		return 0
	}
	g.sweep = sweep{}
	t.putGroup(g)
	t.rewriteQueues(group, func(_ string, q queue) (queue, bool) {
		if q.restored {
			dropped++
		}
		return q, !q.restored
	})
	return dropped
}
