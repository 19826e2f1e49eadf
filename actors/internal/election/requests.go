package election

import (
	"cmp"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/peering"
	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/messages"
)

// requestQueue has a group's requests, which the leader decides one at a time.
type requestQueue struct {
	waiting []pendingRequest
	// proposed is the decision that is being committed. Nothing else is decided for the group until it
	// has been applied or has failed.
	proposed *decision
	// pausedUntil delays the group's automatic changes after a commit has failed.
	pausedUntil time.Time
}

type pendingRequest struct {
	ticket     Ticket
	request    messages.Request
	since      time.Time                 // The request arrived then.
	registered messages.RegisteredMaster // The routes had this master when the request arrived.
}

// decision is what to do about a request, or about the state of a group.
type decision struct {
	// entry, if set, must be committed before the reply is sent.
	entry *entry
	// reply goes to the first waiting request. It is nil for a change that nobody has asked for.
	reply messages.Reply
	// after, if set, puts the decision off until that time, or until the group's next input.
	after time.Time
}

func refuse(code messages.Code, cause string) decision { return decision{reply: code.With(cause)} }

func (s *step) queueOf(name string) *requestQueue {
	if s.queues[name] == nil {
		s.queues[name] = &requestQueue{}
	}
	return s.queues[name]
}

// queueAwaiting returns a group's queue if its current proposal has this id, and nil otherwise.
func (n *Node) queueAwaiting(name string, id uint64) *requestQueue {
	q := n.queues[name]
	if q == nil || q.proposed == nil || q.proposed.entry.ID != id {
		return nil
	}
	return q
}

// advance does whatever is due for a group: an automatic change, the waiting requests, and then the
// notices. Any input that can make something due must end with it. An election then follows from the
// group's state, and not from an event that could be missed.
func (s *step) advance(name string) {
	if !s.leads {
		return
	}
	q := s.queueOf(name)
	s.expire(q)
	s.inquire(name)
	isPaused := s.Now.Before(q.pausedUntil)
	if q.proposed == nil && !isPaused {
		s.propose(q, s.automaticChange(name))
	}
	for q.proposed == nil && len(q.waiting) > 0 {
		d := s.decide(q.waiting[0])
		if !d.after.IsZero() {
			s.Alarms = append(s.Alarms, Alarm{name, d.after})
			break
		}
		s.propose(q, d)
		if d.entry == nil {
			s.finish(q, d.reply)
			s.Answers[len(s.Answers)-1].IsRead = true
		}
	}
	if q.proposed == nil {
		s.notify(name)
	}
	s.updateMasters(name)
	if q.proposed == nil && len(q.waiting) == 0 && !isPaused {
		delete(s.queues, name)
	}
}

// expire answers the requests that have waited for too long. A broker would soon hang up, and a master
// that does so is taken for dead.
func (s *step) expire(q *requestQueue) {
	for len(q.waiting) > 0 && s.Now.Sub(q.waiting[0].since) >= peering.AnswerTime {
		cause := "the change was not made: earlier changes to the group have used up its time"
		if q.proposed != nil && q.proposed.reply != nil {
			cause, q.proposed.reply = "the outcome is unknown: no majority of the nodes has confirmed it in time", nil
		}
		s.finish(q, messages.ErrFailed.With(cause))
	}
}

// automaticChange returns the change that a group needs although nobody has asked for it, if any.
func (s *step) automaticChange(name string) decision {
	if name == "" && s.mustImport() {
		return decision{entry: &entry{Import: s.initialGroups}}
	}
	switch g := s.groups.Get(name); {
	case g == nil || !s.serves:
		return decision{}
	case g.Unconfirmed:
		return decision{entry: s.confirm(g)}
	case g.IsMasterAssumed:
		return decision{entry: s.checkAssumedMaster(g)}
	default:
		return decision{entry: cmp.Or(s.replaceMaster(g), s.replaceStopping(g), s.markShortened(g))}
	}
}

// propose adds the decision's entry, if it has one, to the outcome.
func (s *step) propose(q *requestQueue, d decision) {
	if d.entry != nil {
		s.lastEntry++
		d.entry.ID, q.proposed = s.lastEntry, &d
		s.Proposals = append(s.Proposals, Proposal{d.entry.Group, d.entry.ID, d.entry.encode()})
	}
}

// finish answers the first waiting request.
func (s *step) finish(q *requestQueue, reply messages.Reply) {
	s.answer(q.waiting[0].ticket, reply)
	q.waiting = q.waiting[1:]
}

// completeProposal must be called for each applied entry. If the entry is this node's proposal and took
// effect, its request is answered. If it had no effect, the request stays to be decided again.
func (s *step) completeProposal(e *entry, tookEffect bool) {
	q := s.queueAwaiting(e.Group, e.ID)
	if q == nil {
		return
	}
	if tookEffect && q.proposed.reply != nil {
		s.finish(q, q.proposed.reply)
		s.Answers[len(s.Answers)-1].HasEffect = true
	}
	q.proposed = nil
}

// failRequests answers all of a group's requests with an error. One whose entry was proposed is told
// that its outcome is unknown, and the others get undecided.
func (s *step) failRequests(name, cause string, undecided *messages.Error) {
	q := s.queues[name]
	if q.proposed != nil && q.proposed.reply != nil {
		s.finish(q, messages.ErrFailed.With("the outcome is unknown: "+cause))
	}
	for len(q.waiting) > 0 {
		s.finish(q, new(*undecided))
	}
	q.proposed = nil
}

func (s *step) decide(c pendingRequest) decision {
	switch r := c.request.(type) {
	case *messages.GetSyncState:
		return s.decideHeldPoll(r, c.since)
	case *messages.ClaimID:
		return s.claim(r)
	case *messages.RegisterID:
		return s.register(r, c.since)
	case *messages.AlterSyncSet:
		return s.alterSet(r)
	case *messages.ElectMaster:
		return s.elect(r.Group, r.ID, false, c.since)
	case *messages.DesignateMaster:
		if r.Unclean {
			return s.electUnclean(r)
		}
		return s.elect(r.Group, r.ID, true, c.since)
	case *messages.RebuildGroup:
		return s.rebuild(r, c)
	case *messages.CleanGroup:
		return s.clean(r)
	case *messages.ImportGroups:
		if s.revision != 0 {
			return refuse(messages.ErrFailed, "this controller has held groups, "+
				"and only one that never has can import any; "+
				"mend its groups with `namesrv controller rebuild`, or stop all nodes and empty their folders")
		}
		return decision{entry: &entry{Import: imported(r.Groups)}, reply: &messages.Done{}}
	}
	return decision{reply: kit.Unhandled(c.request)}
}
