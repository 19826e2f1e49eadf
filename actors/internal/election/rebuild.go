package election

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// rebuildWait is how long a rebuild waits for heartbeats that would let it name a master at once. It
	// is more than the second between heartbeats, and less than a caller's timeout.
	rebuildWait = 2200 * time.Millisecond
	// reportingTime is how long after the first of a group's brokers the last may find a controller.
	reportingTime = 10 * time.Second
	// nameServerWait is how long a master may take to register with a name server, which it does every 30 s.
	nameServerWait = 35 * time.Second
)

// rebuild makes a group unconfirmed, with the brokers that are present as its members,
// and excuses the others. If their logs name a winner, it elects that in the same entry.
func (s *step) rebuild(r *messages.RebuildGroup, c pendingRequest) decision {
	registered := cmp.Or(r.Registered, c.registered)
	old := s.groups.Get(r.Group)
	g, refusal := s.groupToRebuild(r.Group, registered)
	if refusal != nil {
		return decision{reply: refusal}
	}
	reports := s.reportsOf(old, g, registered)
	leftOut := slices.IndexFunc(reports, func(b messages.BrokerReport) bool { return b.WasLeftOut })
	if leftOut >= 0 && !r.DryRun && !r.Unclean {
		return refuse(messages.ErrFailed, leftOutAdvice(r.Group, reports[leftOut]))
	}
	result := s.compareLogs(g, registered)
	if cause := s.whyTooEarly(r.Group, result); cause != "" {
		return refuse(messages.ErrBusy, fmt.Sprintf("cannot rebuild %s yet: %s", r.Group, cause))
	}
	mayBeFinalSoon := !result.isFinal(s.Now) && len(result.awaited) == 0
	if after := c.since.Add(rebuildWait); mayBeFinalSoon && s.Now.Before(after) {
		return decision{after: after}
	}

	change := replace(old, g)
	if result.isFinal(s.Now) { // Otherwise the group is confirmed as soon as it can be.
		change, refusal = s.electInHigherEpoch(g, result.winner.ID, messages.ElectionRebuilt, registered.Epoch)
		if refusal != nil {
			return decision{reply: refusal}
		}
	}
	reply := &messages.Rebuilt{Brokers: reports, Group: *s.describe(change.To)}
	if change.To.Unconfirmed {
		reply.Group.Awaited, reply.Group.Obstacle = result.awaited, result.obstacle
	}
	if r.DryRun {
		return decision{reply: reply}
	}
	return decision{entry: change, reply: reply}
}

// groupToRebuild returns the unconfirmed group that a rebuild starts from.
func (s *step) groupToRebuild(name string, registered messages.RegisteredMaster) (*group, *messages.Error) {
	present := slices.DeleteFunc(s.presencesIn(name), func(p *presence) bool { return !p.isPresent(s.Now) })
	if len(present) == 0 {
		return nil, messages.ErrFailed.With(fmt.Sprintf("cannot rebuild %s: none of its brokers has reported; "+
			"check the name, start them, or give running ones 10 s to find the controller; "+
			"if all have lost their stores, remove the group with "+
			"`mqadmin cleanBrokerMetadata -a NODE -c CLUSTER -bn %[1]s -l`", name))
	}
	if cause := whyNoRebuild(present, registered); cause != "" {
		return nil, messages.ErrFailed.With(fmt.Sprintf("cannot rebuild %s: %s", name, cause))
	}
	g := *cmp.Or(s.groups.Get(name), &group{Name: name})
	if g.Unconfirmed || g.IsMasterAssumed { // Its stored master may be a slave by now.
		g.Master = 0
	}
	g = *g.asUnconfirmed()
	g.Cluster = present[0].Cluster
	next := s.withNewMembers(&g)
	for _, p := range present {
		if !next.has(p.Broker) {
			return nil, messages.ErrFailed.With(fmt.Sprintf("cannot rebuild %s: the broker %s has the id %d, which is "+
				"not valid, or would be more than maxBrokers or %d members", name, p.Addr, p.ID, maxMembers))
		}
	}
	for _, m := range next.Members {
		if !s.presenceOf(next, m.ID).isPresent(s.Now) {
			next.Excused = append(next.Excused, m.ID)
		}
	}
	return next, nil
}

// whyTooEarly returns why a rebuild must wait, or "". A rebuild must not overlook a running master, which
// would go on taking messages until it learnt of the election, and then drop them.
func (s *step) whyTooEarly(name string, result comparison) string {
	var waited time.Duration
	for _, p := range s.presencesIn(name) {
		if p.isPresent(s.Now) {
			waited = max(waited, s.Now.Sub(p.arrivedAt))
		}
	}
	switch {
	case waited < reportingTime:
		return fmt.Sprintf("its brokers get %v to report, counted from the first", reportingTime)
	case s.Now.Before(result.notBefore):
		return result.obstacle
	case result.mayHaveOtherMaster && waited < nameServerWait:
		return fmt.Sprintf("one of its brokers may be running as the master, "+
			"and gets %v to register with a name server", nameServerWait)
	}
	return ""
}

// whyNoRebuild returns the conflict that an operator must resolve before a rebuild, or "". present must
// be sorted by id.
func whyNoRebuild(present []*presence, registered messages.RegisteredMaster) string {
	for i, p := range present[1:] {
		switch before := present[i]; {
		case p.Cluster != before.Cluster:
			return fmt.Sprintf("%s is in the cluster %s, and %s in %s; stop the one that does not belong",
				before.Addr, before.Cluster, p.Addr, p.Cluster)
		case p.ID == before.ID:
			return fmt.Sprintf("both %s and %s have the id %d; "+
				"stop one, and keep a copy of its store, since it may have other messages",
				before.Addr, p.Addr, p.ID)
		}
	}
	isRegisteredMaster := func(p *presence) bool { return p.Addr == registered.Addr }
	if registered.Addr != "" && !slices.ContainsFunc(present, isRegisteredMaster) {
		return fmt.Sprintf("the name server has %s as its master, which has sent the controller no heartbeat; "+
			"give it 10 s, or stop it and wait until it has left the routes", registered.Addr)
	}
	return ""
}

// reportsOf describes each member of g, the group that a rebuild makes from old. old may be nil.
func (s *step) reportsOf(old, g *group, registered messages.RegisteredMaster) (reports []messages.BrokerReport) {
	master := s.runningMaster(g, registered)
	for _, m := range g.Members {
		p := s.presenceOf(g, m.ID)
		end := p.lastLog().end
		report := messages.BrokerReport{ID: m.ID, Addr: m.Addr, Epoch: end.epoch, MaxOffset: end.offset}
		report.WasLeftOut = old != nil && !old.Unconfirmed && !old.has(g.broker(m))
		switch {
		case !p.isPresent(s.Now):
			report.State = messages.BrokerAbsent
		case !p.isHeard():
			report.State = messages.BrokerStarting
		case p == master:
			report.State = messages.BrokerMaster
		default:
			report.State = messages.BrokerAlive
		}
		reports = append(reports, report)
	}
	return reports
}
