package routing

import (
	"maps"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// A queue goes when its group's master has stopped declaring it. No registration says whether it is
// complete, so one that lacks some queues only starts a wait. A queue that no registration declares
// during a whole wait is dropped. Each server does this for the masters that it hears itself, and
// its followers copy the result.

const (
	// Every live broker registers, or asks whether it must, at least once within this time.
	longestRegistrationPeriod = time.Minute
	// undeclaredWait leaves time to ask the master, and for every part of its answer to arrive.
	undeclaredWait = 2 * longestRegistrationPeriod
	// A queue that goes missing during a wait gets a wait of its own, and does not have to wait for
	// the first to end. Waits begin at least this far apart, which bounds their number.
	waitSpacing = 20 * time.Second
	// For this long a broker is told what Java's server would tell it, since it may be about to send
	// the missing topics anyway.
	askingDelay = 20 * time.Second
	// A master that has been told to register has done so after this time, or has given up.
	answerTime = 30 * time.Second
)

// declarations records when a group's master has declared its topics. It exists only while this
// server hears that master, and takes memory for each topic only during a wait.
type declarations struct {
	// topicAt has the topics that were declared during the waits, with the time of the latest
	// declaration in Unix nanoseconds. Its key is a hash, so a collision can only keep a queue.
	topicAt map[uint64]int64
	// othersAt is a time after which no other topic has been declared.
	othersAt time.Time
	waits    []time.Time // These are their starts, the oldest first.

	listedAt time.Time // The master last sent a registration that may have been complete.
	askedAt  time.Time // It was first told to register after that. It is zero if it has not been.
}

// queuesAsOf returns the latest time at which a group's queues can have been declared. Those from the
// disk are as old as it is, so a deletion that this server has missed since then applies to them.
func (s *step) queuesAsOf(g *group) time.Time {
	if g != nil {
		if live := s.brokers.Get(g.lowest().key()); live != nil && !live.knownAt.IsZero() {
			return live.knownAt
		}
	}
	return s.Now
}

// noteDeclared must follow each registration that the tables have taken from a master. queuesAsOf is
// from before that registration.
func (s *step) noteDeclared(r *messages.RegisterBroker, queuesAsOf time.Time) {
	d := s.declarations[r.Group]
	if d == nil {
		if s.declarations == nil {
			s.declarations = map[string]*declarations{}
		}
		d = &declarations{othersAt: queuesAsOf}
		s.declarations[r.Group] = d
	}
	if len(r.Topics) >= s.declarableCount(r.Group) {
		*d = declarations{othersAt: s.Now}
		return
	}
	if len(d.waits) == 0 {
		d.topicAt = make(map[uint64]int64, len(r.Topics))
	}
	if len(d.waits) == 0 || s.Now.Sub(d.waits[len(d.waits)-1]) >= waitSpacing {
		d.waits = append(d.waits, s.Now)
	}
	for i := range r.Topics {
		d.note(r.Topics[i].Name, s.Now)
	}
	if len(r.Topics) > 1 {
		d.listedAt, d.askedAt = s.Now, time.Time{}
	}
	s.NeedsSweep = true
}

// declarableCount counts the queues of a group that its master must declare to keep them.
func (v *View) declarableCount(group string) int {
	return v.origins.Get(group).queues - v.manual.Get(group).Len()
}

// note records that a topic is declared now. d may be nil.
func (d *declarations) note(topic string, now time.Time) {
	if d != nil && len(d.waits) > 0 {
		d.topicAt[hashOfTopic(topic)] = now.UnixNano()
	}
}

// forget must be called when a queue is removed. A wait ends when topicAt has as many topics as the
// group, so a stale entry would hide a missing topic.
func (d *declarations) forget(topic string) {
	if d != nil && len(d.waits) > 0 {
		delete(d.topicAt, hashOfTopic(topic))
	}
}

// isMissing reports whether a wait is under way in which the topic has not been declared.
func (d *declarations) isMissing(topic string) bool {
	_, isDeclared := d.topicAt[hashOfTopic(topic)]
	return len(d.waits) > 0 && !isDeclared
}

// lastAt returns a time after which the topic has not been declared.
func (d *declarations) lastAt(topic string) time.Time {
	if at, isDeclared := d.topicAt[hashOfTopic(topic)]; isDeclared {
		return time.Unix(0, at)
	}
	return d.othersAt
}

// keepWaits replaces the waits, and forgets the declarations from before the first that remains.
func (d *declarations) keepWaits(waits []time.Time) {
	d.waits = waits
	maps.DeleteFunc(d.topicAt, func(_ uint64, at int64) bool {
		isOld := len(waits) == 0 || at < waits[0].UnixNano()
		if isOld && at > d.othersAt.UnixNano() {
			d.othersAt = time.Unix(0, at)
		}
		return isOld
	})
	if len(waits) == 0 {
		d.topicAt, d.askedAt = nil, time.Time{}
	}
}

// restart begins the wait again, if there is one. d may be nil.
func (d *declarations) restart(now time.Time) {
	if d != nil && len(d.waits) > 0 {
		d.keepWaits([]time.Time{now})
	}
}

// noteRefusal restarts the wait of a group whose master's registration was refused, since that may
// have declared the missing queues.
func (s *step) noteRefusal(broker BrokerKey) {
	if m := s.member(broker); m != nil && m.ID == messages.MasterID {
		s.declarations[m.Group].restart(s.Now)
	}
}

// askForAllTopics reports whether a broker must be told to register, whatever its DataVersion,
// because some of its group's queues have not been declared.
func (s *step) askForAllTopics(m *member) bool {
	d := s.declarations[m.Group]
	isWaiting := d != nil && len(d.waits) > 0 && s.Now.Sub(d.waits[0]) >= askingDelay
	if !isWaiting || len(d.topicAt) >= s.declarableCount(m.Group) {
		return false
	}
	if m.ID == messages.MasterID && d.askedAt.IsZero() {
		d.askedAt = s.Now
	}
	return true
}

// RestartWaits makes every undeclared queue wait its whole time again. Call it after a pause, when
// registrations may be waiting unread.
func (t *Tables) RestartWaits(now time.Time) {
	for _, d := range t.declarations {
		d.restart(now)
	}
}

// Sweep drops the queues that nobody has declared for a whole wait. After [Outcome.NeedsSweep], call
// it about once a second until its own outcome no longer has that.
//
// It also ends the waits in which every queue has been declared. A registration does not do that
// itself, since the next part of a split one would at once begin another wait.
func (t *Tables) Sweep(env Env) Outcome {
	s := step{Tables: t, Env: env}
	for group, d := range t.declarations {
		for len(d.waits) > 0 && len(d.topicAt) >= t.declarableCount(group) {
			d.keepWaits(d.waits[1:])
		}
		if len(d.waits) > 0 && s.Now.Sub(d.waits[0]) >= undeclaredWait {
			s.endWait(group, d)
		}
		s.NeedsSweep = s.NeedsSweep || len(d.waits) > 0
	}
	return s.outcome()
}

// endWait drops what is missing from a group's oldest wait, unless the master may not have sent all.
func (s *step) endWait(group string, d *declarations) {
	missing := slices.DeleteFunc(slices.Collect(s.placements.topicsOn(group)), func(topic string) bool {
		return !d.isMissing(topic) || s.isManual(group, topic)
	})
	// Every RocketMQ broker has a topic with the name of its group, so a complete list includes that.
	lacksOwnTopic := slices.Contains(missing, group)
	hasNotAnswered := !d.askedAt.IsZero() && s.Now.Sub(d.askedAt) > answerTime
	if lacksOwnTopic || hasNotAnswered || d.listedAt.Before(d.waits[0]) {
		d.restart(s.Now)
		return
	}
	e := s.editor(group)
	for _, topic := range missing {
		e.remove(e.find(topic))
	}
	e.finish()
	d.keepWaits(d.waits[1:])
	if s.Dropped == nil {
		s.Dropped = map[string]int{}
	}
	s.Dropped[group] = len(missing)
}
