package routing

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Tables is the routing tables in a form that can be changed. Only one goroutine may use it at a
// time, and its embedded View changes with it. The zero Tables is empty.
type Tables struct {
	View
	// changed is set if anything but a lease has changed since the last Freeze.
	changed bool
	// fingerprints has what each group last declared. It is only a cache, so Views leave it out.
	fingerprints map[string]fingerprints
	// declarations has an entry for each group whose master has registered here. Without one no queue
	// is dropped, so Views can leave it out.
	declarations map[string]*declarations
	// dirtyGroups has the groups that the current step must still reconcile with the peers.
	dirtyGroups map[string]bool
}

// Thaw returns tables that start from v. Changing them does not affect v.
func (v *View) Thaw() *Tables {
	t := &Tables{View: *v}
	t.epoch++
	return t
}

// Freeze returns the current state, which later changes do not affect.
func (t *Tables) Freeze() *View {
	if t.changed {
		t.revision++
		t.changed = false
	}
	t.epoch++
	return new(t.View)
}

// Env is what the rules need to know besides the tables and the request.
type Env struct {
	Settings *messages.Settings
	Now      time.Time
	// Channel is the channel that the request came through.
	Channel Channel
	// OrderConfs is the content of [messages.OrderNamespace], or nil if that does not exist.
	OrderConfs map[string]string
	// Drained has the drained groups, and may be nil.
	Drained *Drained
}

// Outcome is the result of one input, and what the caller must now do.
type Outcome struct {
	// Reply is the answer to a request. Publish the new View before sending it, so that the
	// sender's next read sees its write.
	Reply messages.Reply
	// Joined lists the brokers that are new, or have a new id.
	Joined []messages.Broker
	// Departed lists the brokers that were removed.
	Departed []messages.Departure
	// Leases lists the leases that began, ended or moved to another channel. The caller must look
	// each one up and set or cancel its timer. A lease that was only extended is not listed, so a
	// timer that fires must check the deadline again.
	Leases []LeaseRef
	// Notices must be delivered to their brokers.
	Notices []Notice

	// HasEffect is set if an operator's command has changed a route, or what a later registration
	// may do to one. It is not set if the tables were already as the command asks, or if the command
	// only concerns groups whose queues are copied from a peer.
	HasEffect bool

	// FormerCluster is set when a registration moved its group out of that cluster.
	FormerCluster string
	// OutrankedBy is set when a registration was ignored, because this broker holds the same id
	// with a greater state version.
	OutrankedBy *messages.Broker
	// MasterLacks is set when a slave has been promoted without some of its group's topics.
	MasterLacks messages.TopicSample
	// Unwiped counts the wiped queues that a registration made writable again.
	Unwiped int
	// NeedsSweep is set if some queues are undeclared, so that the caller must call [Tables.Sweep].
	NeedsSweep bool
	// Dropped counts, for each group, the undeclared queues that a sweep has dropped.
	Dropped map[string]int
}

// LeaseRef names a broker and a channel that holds, or held, its lease.
type LeaseRef struct {
	Broker  BrokerKey
	Channel Channel
}

// Notice is a message for the broker registered through Channel.
type Notice struct {
	Channel Channel
	Message *messages.LowestIDChanged
}

// step holds what the rules need while they handle one input, and collects the outcome.
type step struct {
	*Tables
	Env
	Outcome
	// outdated has the groups for which a peer has shown a registration that their queues lack.
	outdated map[string]bool
	// emptied has the groups that reconcile has removed, and whose queues it must still remove. It is
	// nil at other times.
	emptied map[string]bool
}

// Apply carries out a request that may change the tables. It keeps no
// reference to the request's slices.
func (t *Tables) Apply(request messages.Request, env Env) Outcome {
	s := step{Tables: t, Env: env}
	s.Reply = &messages.Done{}
	switch r := request.(type) {
	case *messages.RegisterBroker:
		s.Reply = s.register(r)
	case *messages.UnregisterBroker:
		s.unregister(r)
	case *messages.Heartbeat:
		s.renew(BrokerKey{r.Cluster, r.Addr})
		if r.ForRefusal {
			s.noteRefusal(BrokerKey{r.Cluster, r.Addr})
		}
	case *messages.QueryDataVersion:
		s.Reply = s.queryDataVersion(r)
	default:
		s.Reply = s.administer(request)
	}
	return s.outcome()
}

func unsupported(request messages.Request) *messages.Error {
	return messages.ErrUnsupported.With(fmt.Sprintf("%T is not a request of this kind", request))
}

// putGroup stores g, unless the tables have an equal group already.
func (t *Tables) putGroup(g *group) {
	old := t.groups.Get(g.name)
	if !g.sameInRoutes(old) {
		t.groupChanges++
	}
	if !g.equal(old) {
		t.groups.Put(t.epoch, g.name, g)
		if master := g.holder(messages.MasterID); master == nil || !master.continues(old.holder(messages.MasterID)) {
			delete(t.declarations, g.name)
		}
		t.groupChanged(g.name)
	}
}

func (t *Tables) groupChanged(name string) {
	t.changed = true
	if len(t.peers) > 0 {
		t.markDirty(name)
	}
}

// editGroup returns a copy of a group, or an empty group if the name is new. Change it, and store it
// with putGroup.
func (t *Tables) editGroup(name string) *group {
	if g := t.groups.Get(name); g != nil {
		return g.clone()
	}
	return &group{name: name}
}

// canAdd reports whether m has a valid timeout, and can join g without replacing any broker.
func (t *Tables) canAdd(g *group, m *member) bool {
	return g.holder(m.ID) == nil && g.at(m.Addr) == nil && t.brokers.Get(m.key()) == nil && m.Timeout > 0
}

// outcome ends a step. Every input must return through it, so that the groups that it has changed
// are reconciled with the peers.
func (s *step) outcome() Outcome {
	s.reconcile()
	return s.Outcome
}
