package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// quietPeriod is how long logs must have stopped growing before they are compared. A master and its
// slave report at different moments, so while messages arrive either can seem to have more.
const quietPeriod = 2 * time.Second

// comparison is the result of comparing the logs of an unconfirmed group's members.
type comparison struct {
	// awaited lists the members that must be heard before there can be a winner.
	awaited []int64
	// winner is the member to elect. It is nil while an operator or another heartbeat is needed.
	winner *presence
	// isRunning is set if the winner is already running as the master.
	isRunning bool
	// mayHaveOtherMaster is set if several members run in the winner's epoch, so any may be the master.
	mayHaveOtherMaster bool
	// notBefore is the end of the quiet period. Until then the winner may only seem to have most.
	notBefore time.Time
	// obstacle tells an operator why there is no final winner and what to do, if nobody is awaited.
	obstacle string
}

func (c comparison) isFinal(now time.Time) bool { return c.winner != nil && !now.Before(c.notBefore) }

// compareLogs looks for the member that an unconfirmed group can safely have as its master. It never
// picks one whose log ends before that of another member, unless an operator has excused that member.
func (v *View) compareLogs(g *group, registered messages.RegisteredMaster) comparison {
	master := v.runningMaster(g, registered)
	var known []*presence
	var awaited []int64
	for _, m := range g.Members {
		p := v.presenceOf(g, m.ID)
		switch {
		case !p.isHeard() && slices.Contains(g.Excused, m.ID):
		case p.hasCurrentLog():
			known = append(known, p)
		case master != nil && p.lastLog().isHeardSinceStart:
			// An old report is enough, because a slave cannot have overtaken a running master.
			known = append(known, p)
		default:
			awaited = append(awaited, m.ID)
		}
	}
	if len(awaited) > 0 {
		return comparison{awaited: awaited}
	}
	if len(known) == 0 {
		return comparison{awaited: g.Excused}
	}
	longest := slices.MinFunc(known, func(a, b *presence) int {
		return cmp.Or(
			b.log.end.compare(a.log.end),
			trueFirst(a.ID == g.Master, b.ID == g.Master),
			trueFirst(!a.log.hasRestarted, !b.log.hasRestarted),
			trueFirst(g.isInSet(a.ID), g.isInSet(b.ID)),
			byRank(a, b),
		)
	})
	switch {
	case master != nil && master.log.end.isBefore(longest.log.end):
		// The master's next heartbeat usually shows that it is not behind.
		return comparison{obstacle: fmt.Sprintf("its master %d has a shorter log than the broker %d; if that lasts, %s",
			master.ID, longest.ID, uncleanAdvice(g.Name, fmt.Sprint(longest.ID)))}
	case master != nil:
		return comparison{winner: master, isRunning: true}
	case !longest.isHeard():
		return comparison{awaited: []int64{longest.ID}}
	}
	return waitForQuietLogs(longest, known)
}

// waitForQuietLogs picks the longest log, but only from the time when no running member's log has grown
// for the quiet period. A growing log means that some broker is running as the master, perhaps one that
// has not been heard, and electing its slave would lose the latest messages.
func waitForQuietLogs(longest *presence, known []*presence) comparison {
	running := slices.DeleteFunc(known, func(p *presence) bool {
		return p.log.hasRestarted || p.log.end.epoch != longest.log.end.epoch
	})
	if len(running) == 0 {
		return comparison{winner: longest}
	}
	latest := slices.MaxFunc(running, func(a, b *presence) int { return a.log.changedAt.Compare(b.log.changedAt) })
	return comparison{
		winner: longest, mayHaveOtherMaster: len(running) > 1,
		notBefore: latest.log.changedAt.Add(quietPeriod), obstacle: unknownMasterAdvice(longest.Group),
	}
}

// trueFirst compares for a sort in which true comes before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// runningMaster returns the member that a name server, or else the stored state, has as the master. It
// returns nil if that member is not heard or has restarted, or if another has reached a later epoch.
func (v *View) runningMaster(g *group, registered messages.RegisteredMaster) (master *presence) {
	var masterEpoch, latestEpoch int64
	for _, m := range g.Members {
		p := v.presenceOf(g, m.ID)
		if !p.isHeard() && slices.Contains(g.Excused, m.ID) {
			continue
		}
		latestEpoch = max(latestEpoch, p.lastLog().latestEpoch())
		if !p.isHeard() || p.log.hasRestarted {
			continue
		}
		epoch := p.log.registeredEpoch
		if p.Addr == registered.Addr {
			epoch = max(p.log.latestEpoch(), registered.Epoch)
		}
		if p.ID == g.Master {
			epoch = max(epoch, int64(g.MasterEpoch))
		}
		if epoch > masterEpoch {
			master, masterEpoch = p, epoch
		}
	}
	if masterEpoch < latestEpoch {
		return nil
	}
	return master
}
