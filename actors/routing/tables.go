package routing

import (
	"fmt"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// Tables is the routing tables, open for change. It belongs to one goroutine at
// a time, and its embedded View changes with it. The zero Tables is empty.
type Tables struct {
	View
	changed   bool                    // Since the last Freeze, by more than a heartbeat.
	unchanged map[string]fingerprints // By group.
	touched   map[string]bool         // The groups that the current step has yet to reconcile.
}

// Thaw returns tables that start from v and leave it as it is.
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
	Settings   *messages.Settings
	Now        time.Time
	Channel    Channel           // That the request came through.
	OrderConfs map[string]string // The messages.OrderNamespace, if it exists.
	Drained    *Drained
}

// Outcome is what came of one input, and what the caller must now do.
type Outcome struct {
	Reply    messages.Reply
	Joined   []messages.Broker // New, or at a new id.
	Departed []messages.Departure
	// Leases lists the leases that began, ended or moved: the caller must look
	// at each again and time it. One that is only extended, as by a heartbeat or
	// a repeated registration, is not listed.
	Leases []LeaseRef
	// Notices must be delivered to their brokers.
	Notices []Notice
	// HasEffect says that an operator's command has changed a queue.
	HasEffect bool
	// FormerCluster is set when a registration moved its group out of a cluster.
	FormerCluster string
	// OutrankedBy is set when a registration was turned away as stale.
	OutrankedBy *messages.Broker
	// Unwiped counts the wiped queues that a registration made writable again.
	Unwiped int
	// SweepAt, if set, is when to call Sweep for the registered group.
	SweepAt time.Time
	// Doubted lists the brokers whose peers must be asked for a fresh [PeerSnapshot] now. Pass
	// them to Reconsider at ReconsiderAt.
	Doubted      []BrokerKey
	ReconsiderAt time.Time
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

// step is the handling of one input.
type step struct {
	*Tables
	Env
	Outcome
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

// putGroup stores g unless nothing about it is new.
func (t *Tables) putGroup(g *group) {
	old := t.groups.Get(g.name)
	if !g.looksLike(old) {
		t.regroupings++
	}
	if !g.equal(old) {
		t.groups.Put(t.epoch, g.name, g)
		t.groupChanged(g.name)
	}
}

func (t *Tables) groupChanged(name string) {
	if t.changed = true; len(t.peers()) > 0 {
		t.touch(name)
	}
}

// editGroup returns a copy to change and put back, which is empty for a new group.
func (t *Tables) editGroup(name string) *group {
	if g := t.groups.Get(name); g != nil {
		return g.clone()
	}
	return &group{name: name}
}

// admits reports whether m is valid, and would displace nobody in g.
func (t *Tables) admits(g *group, m *member) bool {
	return g.holder(m.ID) == nil && g.at(m.Addr) == nil && t.brokers.Get(m.key()) == nil && m.Timeout > 0
}
