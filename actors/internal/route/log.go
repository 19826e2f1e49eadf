package route

import (
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

func (a *routeActor) logRegistration(r *messages.RegisterBroker, outcome routing.Outcome) {
	if outcome.FormerCluster != "" {
		a.family.Log.Warn("group moved to another cluster; check its brokers' brokerClusterName",
			zap.String("group", r.Group), zap.String("from", outcome.FormerCluster), zap.String("to", r.Cluster))
	}
	if refusal, isRefused := outcome.Reply.(*messages.Error); isRefused {
		a.noteRefusal(messages.ProblemRefused, r.Addr, refusal.Error())
	}
	if other := outcome.OutrankedBy; other != nil {
		cause := fmt.Sprintf("%s has the id %d of %s", other.Addr, r.ID, r.Group)
		a.noteRefusal(messages.ProblemOutranked, r.Addr, cause)
		a.family.Log.Warn("turned a broker away as stale, since another holds its id with a greater state version; "+
			"it is told of success",
			zap.String("group", r.Group), zap.Int64("id", r.ID), zap.String("addr", r.Addr),
			zap.Int64("stateVersion", r.Version.StateVersion),
			zap.String("holder", other.Addr), zap.Int64("holderStateVersion", other.Version.StateVersion))
	}
	if outcome.MasterLacks.Count > 0 {
		a.family.Log.Warn("a slave has become the master without some of its group's topics, and refuses their "+
			"messages; create them again with mqadmin updateTopic",
			zap.String("group", r.Group), zap.String("addr", r.Addr), zap.Stringer("topics", outcome.MasterLacks))
	}
	if outcome.Unwiped > 0 {
		a.family.Log.Info("a registration ended a wipe of the write permission",
			zap.String("group", r.Group), zap.String("addr", r.Addr), zap.Int("topics", outcome.Unwiped))
	}
}

// logReturns warns of brokers that the audit trail has seen go before. It must be called before the
// outcome's own entries reach the trail.
func (a *routeActor) logReturns(outcome routing.Outcome) {
	trail := a.trail.Load()
	for _, b := range outcome.Joined {
		if trail.IsDecommissioned(b.Group) {
			a.family.Log.Warn("a broker of a decommissioned group has come back, and is in the routes again",
				zap.String("group", b.Group), zap.String("addr", b.Addr))
		}
	}
	for _, d := range outcome.Departed {
		if d.Reason != messages.ReasonReplaced || d.Broker.ID != messages.MasterID {
			continue
		}
		group := d.Broker.Group
		if master := a.tables.Master(group); trail.Displaced(time.Now()).IsBack(group, master) {
			a.family.Log.Warn("two brokers take id 0 of a group in turn; give one another brokerName or brokerId",
				zap.String("group", group), zap.String("addr", master.Addr), zap.String("other", d.Broker.Addr))
		}
	}
}
