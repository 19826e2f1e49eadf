package addresses

import (
	"iter"
	"slices"

	"github.com/actor-namesrv/namesrv/messages"
)

// Rewrite maps the brokers' addresses in a reply. It works in place, so the caller must own the reply.
// Only the lists of an event are copied first, since its subscribers share them.
func (a *Audience) Rewrite(reply messages.Reply) {
	if a == nil {
		return
	}
	switch r := reply.(type) {
	case *messages.Route:
		a.route(r)
	case *messages.RouteReport:
		r.Unmapped = a.Unmapped(r.Groups...)
		a.route(&r.Route)
	case *messages.Clusters:
		a.groups(r.Groups)
	case *messages.Members:
		a.members(r.Group, r.Members)
	case *messages.TopicList:
		a.address(&r.BrokerAddr)
	case *messages.Fleet:
		for _, g := range r.Groups {
			a.members(g.Name, g.Members)
		}
	case *messages.Event:
		r.Brokers, r.Departed = slices.Clone(r.Brokers), slices.Clone(r.Departed)
		for i := range r.Brokers {
			a.broker(&r.Brokers[i])
		}
		for i := range r.Departed {
			a.broker(&r.Departed[i].Broker)
		}
	}
}

// Routes yields the routes with their addresses mapped. It changes them in place, so routes must yield values
// that nobody else has.
func (a *Audience) Routes(routes iter.Seq[*messages.SharedRoute]) iter.Seq[*messages.SharedRoute] {
	return func(yield func(*messages.SharedRoute) bool) {
		for shared := range routes {
			a.Rewrite(&shared.Route)
			if !yield(shared) {
				return
			}
		}
	}
}

// route never shows a slave's own address in a group that has an address. A consumer sends heartbeats to
// each broker in its route, so a promoted slave would know it on two connections. It would count as two
// consumers, and half of its queues would go unread for up to two minutes.
func (a *Audience) route(r *messages.Route) {
	a.groups(r.Groups)
	for i, g := range r.Groups {
		groupAddress, hasAddress := a.masters[g.Name]
		if !hasAddress || len(g.Members) == 0 {
			continue
		}
		// Clients need one broker in each group, so a slave stays while there is no master.
		r.Groups[i].Members = g.Members[:1]
		if first := &g.Members[0]; !first.IsActing {
			first.Addr = groupAddress
		}
	}
}

func (a *Audience) groups(groups []messages.Group) {
	for _, g := range groups {
		a.members(g.Name, g.Members)
	}
}

func (a *Audience) members(group string, members []messages.Member) {
	for i := range members {
		a.member(group, isMaster(members[i]), &members[i].Addr)
		for j := range members[i].FilterServers {
			a.address(&members[i].FilterServers[j])
		}
	}
}

func (a *Audience) broker(b *messages.Broker) {
	a.member(b.Group, b.ID == messages.MasterID, &b.Addr)
	a.address(&b.HAAddr)
}

func (a *Audience) member(group string, isMaster bool, addr *string) {
	if groupAddress, hasOne := a.masters[group]; hasOne && isMaster {
		*addr = groupAddress
	} else {
		a.address(addr)
	}
}

func (a *Audience) address(addr *string) { *addr, _ = a.Map(*addr) }
