package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A master and its slave report at different moments, so while messages arrive either
// can seem to have more. Their logs are compared once they have not grown for this long.
const stillness = 2 * time.Second

// verdict is what the members' logs say about an unconfirmed group.
type verdict struct {
	awaited   []int64   // Until these are heard, there is no winner.
	winner    *presence // Nil while an operator or another heartbeat is needed.
	isRunning bool      // The winner runs as the master.
	hasRivals bool      // Another member runs in the winner's epoch, and may be the master.
	notBefore time.Time // Until then, the winner may only seem to have the longest log.
	obstacle  string    // Why there is no winner yet and what to do, if nobody is awaited.
}

func (r verdict) isFinal(now time.Time) bool { return r.winner != nil && !now.Before(r.notBefore) }

// judge never names a winner whose log ends before that of another member, unless an
// operator has excused that one.
func (v *View) judge(g *group, registered messages.RegisteredMaster) verdict {
	master := v.runningMaster(g, registered)
	var known []*presence
	var awaited []int64
	for _, m := range g.Members {
		p := v.presenceOf(g, m.ID)
		switch {
		case !p.isHeard() && slices.Contains(g.Excused, m.ID):
		case p.hasCurrentLog(), master != nil && p.lastLog().isHeardSinceStart: // A slave cannot overtake its master.
			known = append(known, p)
		default:
			awaited = append(awaited, m.ID)
		}
	}
	if len(awaited) > 0 {
		return verdict{awaited: awaited}
	}
	if len(known) == 0 {
		return verdict{awaited: g.Excused}
	}
	longest := slices.MinFunc(known, func(a, b *presence) int {
		return cmp.Or(b.log.end.compare(a.log.end), trueFirst(a.ID == g.Master, b.ID == g.Master),
			trueFirst(!a.log.hasRestarted, !b.log.hasRestarted), trueFirst(g.isInSet(a.ID), g.isInSet(b.ID)), byRank(a, b))
	})
	switch {
	case master != nil && master.log.end.isBefore(longest.log.end): // Usually its next heartbeat mends that.
		return verdict{obstacle: fmt.Sprintf("its master %d has a shorter log than the broker %d; if that lasts, %s",
			master.ID, longest.ID, uncleanAdvice(g.Name, fmt.Sprint(longest.ID)))}
	case master != nil:
		return verdict{winner: master, isRunning: true}
	case !longest.isHeard():
		return verdict{awaited: []int64{longest.ID}}
	}
	return awaitStillness(longest, known)
}

// awaitStillness is for a group whose master may be running without anybody knowing
// which broker that is. To elect its slave would lose the latest messages. Even a log that
// grows alone may be following a master that has not been heard.
func awaitStillness(longest *presence, known []*presence) verdict {
	running := slices.DeleteFunc(known, func(p *presence) bool {
		return p.log.hasRestarted || p.log.end.epoch != longest.log.end.epoch
	})
	if len(running) == 0 {
		return verdict{winner: longest}
	}
	latest := slices.MaxFunc(running, func(a, b *presence) int { return a.log.changedAt.Compare(b.log.changedAt) })
	return verdict{
		winner: longest, hasRivals: len(running) > 1,
		notBefore: latest.log.changedAt.Add(stillness), obstacle: unknownMasterAdvice(longest.Group),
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

// runningMaster returns the member that a name server or else the stored state has as the
// master, if it has not restarted and no other has reached a later epoch. Otherwise it returns nil.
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
