package routing

import (
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// Brokers look this topic up to learn their group's true ids.
const memberSyncPrefix = "rmq_sys_SYNC_BROKER_MEMBER_"

// Route fills out with a topic's route, and reports whether the topic exists.
// It reuses the memory of out, so repeated lookups allocate nothing.
func (v *View) Route(request messages.GetRoute, env Env, out *messages.Route) bool {
	l := v.topics.get(request.Topic)
	if l == nil {
		return false
	}
	promote := env.Settings.SupportActingMaster && !strings.HasPrefix(request.Topic, memberSyncPrefix)
	v.describe(l, promote, strings.TrimSpace(request.Zone) != "", request.Zone, out)
	out.Mappings = v.mappings.get(request.Topic).describe(out.Mappings)
	out.OrderConf, out.Ordered = "", false
	if env.Settings.OrderMessageEnable {
		out.OrderConf, out.Ordered = env.OrderConfs[request.Topic]
	}
	return true
}

func (v *View) describe(l *layout, promote, zoned bool, zone string, out *messages.Route) {
	out.Groups, out.Queues = resize(out.Groups, len(l.queues)), resize(out.Queues, len(l.queues))
	n := 0
	for _, handle := range l.queues {
		q := handle.Value().Queue
		g := v.groups.get(q.Group)
		promoted := promote && g.actingMaster && q.Perm&messages.PermWrite == 0 && g.holder(messages.MasterID) == nil
		// Other zones' masterless groups stay, so that their messages can be drained.
		if zoned && !strings.EqualFold(g.zone, zone) && (promoted || g.holder(messages.MasterID) != nil) {
			continue
		}
		out.Queues[n] = q
		g.describe(&out.Groups[n], true)
		if promoted {
			out.Groups[n].Members[0].ID = messages.MasterID
		}
		n++
	}
	out.Groups, out.Queues = out.Groups[:n], out.Queues[:n]
}
