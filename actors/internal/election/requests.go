package election

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// agenda is a group's requests, which the leader takes one at a time.
type agenda struct {
	queue       []call
	proposed    *decision // Until it is applied or has failed, nothing else is decided.
	pausedUntil time.Time
}

type call struct {
	ticket     Ticket
	request    messages.Request
	since      time.Time
	registered messages.RegisteredMaster // The master that the routes had when the request came.
}

// decision is what a request, or the state of a group, calls for.
type decision struct {
	entry *entry         // To commit first, if any.
	reply messages.Reply // To the first of the queue. Nil if nobody has asked.
	after time.Time      // If set, there is no decision before then, unless things change.
}

func refuse(code messages.Code, cause string) decision { return decision{reply: code.With(cause)} }

func (s *step) agendaOf(name string) *agenda {
	if s.agendas[name] == nil {
		s.agendas[name] = &agenda{}
	}
	return s.agendas[name]
}

// advance does whatever is due for a group. Every input ends with it, so an election
// follows from a condition, and not from an event that could be missed.
func (s *step) advance(name string) {
	if !s.leads {
		return
	}
	a := s.agendaOf(name)
	isPaused := s.Now.Before(a.pausedUntil)
	if a.proposed == nil && !isPaused {
		s.propose(a, s.unasked(name))
	}
	for a.proposed == nil && len(a.queue) > 0 {
		d := s.decide(a.queue[0])
		if !d.after.IsZero() {
			s.Alarms = append(s.Alarms, Alarm{name, d.after})
			break
		}
		if s.propose(a, d); d.entry == nil {
			s.finish(a, d.reply)
		}
	}
	if a.proposed == nil {
		s.notify(name)
	}
	if a.proposed == nil && len(a.queue) == 0 && !isPaused {
		delete(s.agendas, name)
	}
}

func (s *step) unasked(name string) decision {
	if name == "" && s.mustImport() {
		return decision{entry: &entry{Import: s.seed}}
	}
	switch g := s.groups.Get(name); {
	case g == nil || !s.serves:
		return decision{}
	case g.Unconfirmed:
		return decision{entry: s.confirm(g)}
	case g.IsMasterAssumed:
		return decision{entry: s.checkAssumedMaster(g)}
	default:
		return decision{entry: cmp.Or(s.fillVacancy(g), s.noteShortened(g))}
	}
}

func (s *step) propose(a *agenda, d decision) {
	if d.entry != nil {
		s.lastEntry++
		d.entry.ID, a.proposed = s.lastEntry, &d
		s.Proposals = append(s.Proposals, Proposal{d.entry.Group, d.entry.ID, d.entry.encode()})
	}
}

func (s *step) finish(a *agenda, reply messages.Reply) {
	s.answer(a.queue[0].ticket, reply)
	a.queue = a.queue[1:]
}

// settle follows an entry. If that was ours and came too late, its request is decided anew.
func (s *step) settle(e *entry, tookEffect bool) {
	a := s.agendas[e.Group]
	if a == nil || a.proposed == nil || a.proposed.entry.ID != e.ID {
		return
	}
	if tookEffect && a.proposed.reply != nil {
		s.finish(a, a.proposed.reply)
	}
	a.proposed = nil
}

// abandon answers all of a group's requests.
func (s *step) abandon(name, cause string, undecided *messages.Error) {
	a := s.agendas[name]
	if a.proposed != nil && a.proposed.reply != nil {
		s.finish(a, messages.ErrFailed.With("the outcome is unknown: "+cause))
	}
	for len(a.queue) > 0 {
		s.finish(a, new(*undecided))
	}
	a.proposed = nil
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
