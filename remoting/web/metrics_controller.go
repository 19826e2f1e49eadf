package web

import (
	"strconv"

	"github.com/actor-namesrv/namesrv/messages"
)

// A controller with more groups has only its totals.
const maxGroupsWithSeries = 2000

func (h *Handler) collectController(out samples) {
	status, isOn := h.ns.Query(&messages.GetControllerStatus{}).(*messages.ControllerStatus)
	if !isOn {
		return
	}
	if status.Raft != nil {
		out.raftGroup(status.Raft, "controller")
	}
	out.gauge("controller_absent_nodes", "Nodes of the controller that do not answer this one, or cannot write.",
		len(status.Absent))
	var known, stale, unconfirmed, unready int
	for _, g := range status.Groups {
		known += oneIf(len(g.Members) > 0)
		stale += oneIf(g.Stale != "")
		unconfirmed += oneIf(g.Unconfirmed)
		unready += oneIf(g.Obstacle != "")
		if len(g.Members) > 0 && len(status.Groups) <= maxGroupsWithSeries {
			quoted := strconv.Quote(g.Name) // A label must be UTF-8, and no two may be equal.
			group := quoted[1 : len(quoted)-1]
			out.gauge("controller_master_id", "A group's master, or 0 for none.", int(g.MasterID), "group", group)
			out.gauge("controller_master_epoch", "A group's master epoch.", int(g.MasterEpoch), "group", group)
			out.gauge("controller_in_sync_members", "The size of a group's in-sync set.", len(g.Set), "group", group)
			out.flag("controller_can_fail_over", "1 if a group would get a new master, were it to lose this one now.",
				g.Obstacle == "", "group", group)
		}
	}
	out.gauge("controller_groups", "Groups in the controller's store.", known)
	out.gauge("controller_groups_without_failover", "Groups that could not fail over now.", unready)
	out.gauge("controller_stale_groups",
		"Groups whose brokers show that the controller's state is lost or out of date.", stale)
	out.gauge("controller_unconfirmed_groups",
		"Groups that wait for their brokers after an import, a recovery or a rebuild.", unconfirmed)
	for reason, count := range status.Totals {
		out.counter("controller_elections_total", "Changes of a group's master, over the life of the store.",
			count, "reason", string(reason))
	}
}
