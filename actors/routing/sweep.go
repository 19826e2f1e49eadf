package routing

import (
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// sweepDelay covers two of a broker's longest registration periods, and lets all
// parts of a split registration arrive.
const sweepDelay = 120 * time.Second

// sweep is a restored group's way to dropping the topics that were deleted while
// the server was down. No registration says that it is complete, so the master
// is asked for all its topics throughout, and any doubt puts the sweep off.
type sweep struct {
	pending  bool      // The group may have restored queues that its master has not declared.
	at       time.Time // Zero until the master has registered more than one topic.
	asked    bool      // The master has been told to register,
	answered bool      // and has done so since.
}

// askForAllTopics reports whether a broker must be told to register, whatever
// its DataVersion.
func (s *step) askForAllTopics(m *member) bool {
	g := s.groups.Get(m.Group)
	if g.sweep.pending && !g.sweep.asked && m.ID == messages.MasterID {
		g = g.clone()
		g.sweep.asked = true
		s.putGroup(g)
	}
	return g.sweep.pending
}

// scheduleSweep follows a registration of g's master that may be its full one.
func (s *step) scheduleSweep(g *group) {
	g.sweep.answered = g.sweep.asked
	if g.sweep.pending && g.sweep.at.IsZero() {
		g.sweep.at = s.Now.Add(sweepDelay)
		s.SweepAt = g.sweep.at
	}
}

// Sweep drops the restored queues that a group's master has not declared, if
// the time named by [Outcome.SweepAt] has come, and returns how many. If the
// master may have sent only updates, its next registration names a new time.
func (t *Tables) Sweep(group string, now time.Time) (dropped int) {
	g := t.groups.Get(group)
	if g == nil || g.sweep.at.IsZero() || now.Before(g.sweep.at) {
		return 0
	}
	// Each of RocketMQ's brokers has a topic with the name of its group.
	lacksOwnTopic := t.editor(group).find(group).queue.restored
	if g = g.clone(); lacksOwnTopic || g.sweep.asked && !g.sweep.answered {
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
