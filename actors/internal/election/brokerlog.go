package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// logEnd is how far a broker's log goes. A slave cuts its log to match its master's, so
// a master whose log ends earlier destroys messages.
type logEnd struct {
	epoch  int32 // It can be lower than the last epoch in which the broker took a role.
	offset int64
}

// compare orders by epoch and then by offset. It assumes that a longer log contains a shorter one of the
// same epoch. That is false only for a group that a controller has started again after losing its state.
func (e logEnd) compare(other logEnd) int {
	return cmp.Or(cmp.Compare(e.epoch, other.epoch), cmp.Compare(e.offset, other.offset))
}

func (e logEnd) isBefore(other logEnd) bool { return e.compare(other) < 0 }

func (e logEnd) String() string {
	if e.epoch < 0 {
		return "its very start"
	}
	return fmt.Sprintf("offset %d of epoch %d", e.offset, e.epoch)
}

// logReport is what a broker's heartbeats have said about its log.
type logReport struct {
	end               logEnd
	isHeardSinceStart bool      // A heartbeat has arrived since the broker last started.
	changedAt         time.Time // The broker first reported this end then.
	registeredEpoch   int64     // The name server has the broker as the master in this epoch, if not zero.

	// These two show whether the broker may have lost messages since it was last known to be in sync.
	hasRestarted  bool
	highestOffset int64
}

// lastLog returns the broker's report, or one of an empty log if p is nil.
func (p *presence) lastLog() logReport {
	if p == nil {
		return logReport{end: logEnd{epoch: -1, offset: -1}, highestOffset: -1}
	}
	return p.log
}

// isKnown reports whether this node has ever had a heartbeat from the broker.
func (l logReport) isKnown() bool { return !l.changedAt.IsZero() }

// followedBy returns the report as it is after one more heartbeat.
func (l logReport) followedBy(r *messages.ControllerHeartbeat, env Env) logReport {
	end := logEnd{r.Epoch, r.MaxOffset}
	if end != l.end || !l.isHeardSinceStart {
		l.changedAt = env.Now
	}
	// A slave that follows a new master may cut its log, and has lost nothing by that.
	if end.epoch > l.end.epoch || end.offset > l.highestOffset {
		l.highestOffset = end.offset
	}
	l.end, l.isHeardSinceStart, l.registeredEpoch = end, true, 0
	if env.Registered.Addr == r.Addr {
		l.registeredEpoch = max(env.Registered.Epoch, int64(r.Epoch))
	}
	return l
}

// latestEpoch returns the last epoch in which the broker is known to have had a role.
func (l logReport) latestEpoch() int64 { return max(int64(l.end.epoch), l.registeredEpoch) }

// knownInSync returns the report without its signs of lost messages.
func (l logReport) knownInSync() logReport {
	l.hasRestarted, l.highestOffset = false, l.end.offset
	return l
}

// showsInSync reports whether the change from old shows that a member is in sync: it has
// been elected, or its master has added it to the set.
func (g *group) showsInSync(id int64, old *group) bool {
	isElected := g.Master == id && (old == nil || g.MasterEpoch != old.MasterEpoch)
	return isElected || old != nil && g.isInSet(id) && !old.isInSet(id)
}

// hasCurrentLog reports whether a broker's log still ends where it last reported. That is also true of
// a restarted broker that waits for a role: its heartbeats can be far apart, but its log cannot grow.
func (p *presence) hasCurrentLog() bool {
	return p.isHeard() || p != nil && p.log.isHeardSinceStart && p.log.hasRestarted
}

// mayHaveLostMessages reports whether a member has been down, and so may have lost the end of its log.
// Only the leader sees a restart, and a later leader does not know of it. But a group is without a
// master only if all members of its set have been down, and every node knows that.
func (p *presence) mayHaveLostMessages(g *group) bool { return p.log.hasRestarted || g.Master == 0 }

// longerLog returns a broker with messages that the candidate seems to have lost, or nil.
// A member that is merely behind has lost none: most masters do not wait for their slaves.
func (v *View) longerLog(g *group, candidate *presence) *presence {
	end := candidate.log.end
	hasShrunk := end.offset < candidate.log.highestOffset
	for _, p := range v.presencesIn(g.Name) { // A broker that is not a member still copies the master's log.
		switch {
		case p.Cluster != g.Cluster || p.ID == candidate.ID:
		case hasShrunk && end.offset < p.log.end.offset:
			return p
		case candidate.mayHaveLostMessages(g) && p.hasCurrentLog() && end.isBefore(p.log.end):
			return p
		}
	}
	return nil
}

// hasComeBackEmpty reports whether a member has lost its whole store. Every member of the
// set has had an epoch in its log, so a log without one shows that. It is false if all
// members are known to be empty, since no message is then at stake.
func (v *View) hasComeBackEmpty(g *group, candidate *presence) bool {
	if candidate.log.end.epoch >= 0 || !candidate.mayHaveLostMessages(g) {
		return false
	}
	return slices.ContainsFunc(g.Members, func(m member) bool {
		log := v.presenceOf(g, m.ID).lastLog()
		return !log.isKnown() || log.end.epoch >= 0
	})
}
