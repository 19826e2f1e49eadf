package election

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// whyUntrusted says why a group's state cannot be acted on, and what an operator can do. It returns ""
// if the state can be trusted.
func (v *View) whyUntrusted(name string) string {
	g := v.groups.Get(name)
	hasAssumedMasterDied := g != nil && g.IsMasterAssumed && !v.presenceOf(g, g.Master).isAlive()
	if g != nil && g.Unconfirmed || hasAssumedMasterDied {
		return v.whyUnconfirmed(g)
	}
	if cause := v.staleness(name); cause != "" {
		return staleAdvice(name, cause)
	}
	return ""
}

// warnIfUntrusted warns after a heartbeat if its group is stale, or is waiting for a member. It does
// not warn of a missing member while that may still be looking for this node.
func (s *step) warnIfUntrusted(g *group, sender *presence) {
	if !s.serves {
		return
	}
	if g != nil && g.Unconfirmed {
		if s.Now.After(s.discoveryEndsAt) && len(s.compareLogs(g, messages.RegisteredMaster{}).awaited) > 0 {
			s.warn("refusing ids and elections for a group, until all its members have been heard",
				g.Name, s.whyUntrusted(g.Name))
		}
		return
	}
	if cause := sender.contradicts(g); cause != "" {
		s.warn("refusing ids and elections for a group, since the controller's state is lost or stale",
			sender.Group, cause+"; "+rebuildAdvice(sender.Group))
	}
}

func staleAdvice(name, cause string) string {
	return "lost or stale: " + cause + "; " + rebuildAdvice(name)
}

func removedAdvice(name string) string {
	return "if it was removed on purpose, stop it, and if not, " + rebuildAdvice(name)
}

func rebuildAdvice(name string) string { return "run `namesrv controller rebuild " + name + "`" }

func (v *View) whyUnconfirmed(g *group) string {
	result := v.compareLogs(g, messages.RegisteredMaster{})
	if result.mayHaveOtherMaster {
		return fmt.Sprintf("unconfirmed: a running master gets %v to register with the leader's name server; "+
			"if it lasts longer, %s", nameServerWait, result.obstacle)
	}
	if result.obstacle != "" {
		return "unconfirmed: " + result.obstacle
	}
	if len(result.awaited) == 0 {
		return "unconfirmed: all its members have been heard, " +
			"and brokers that joined later get a few more seconds to report"
	}
	var awaited []string
	for _, id := range result.awaited {
		m, _ := g.member(id)
		awaited = append(awaited, fmt.Sprintf("%d at %s", id, m.Addr))
	}
	explanation := "unconfirmed: it waits for a heartbeat from " + strings.Join(awaited, " and ")
	if cause := v.staleness(g.Name); cause != "" {
		explanation += ", and " + cause
	}
	return explanation + "; if a member is gone for good, " + rebuildAdvice(g.Name)
}

func nameServerAdvice(name string) string {
	return "run `namesrv controller rebuild " + name + " -n NAMESERVER`, " +
		"with a name server that the brokers register with"
}

func unknownMasterAdvice(name string) string {
	return "messages are arriving, and the controller cannot tell which broker takes them; " + nameServerAdvice(name) +
		"; if the controller runs in such a name server, it finds out by itself within 30 s"
}

func uncleanAdvice(name, id string) string {
	return fmt.Sprintf("run `namesrv controller elect --unclean %s %s`, "+
		"which gives up any messages that %[2]s lacks", name, id)
}

// leftOutAdvice explains why a rebuild needs more than --yes. The group and that broker may
// each have messages that the other lacks, which no epoch or offset would show.
func leftOutAdvice(name string, b messages.BrokerReport) string {
	return fmt.Sprintf("cannot rebuild %s: the group has gone on without the broker %d at %s, "+
		"so each may have messages that the other lacks; stop that broker, or copy the stores of all and "+
		"run `namesrv controller rebuild %[1]s --yes --unclean`, which keeps only one log",
		name, b.ID, b.Addr)
}

// whyNoCandidate explains why a member does not win, and what an operator can do.
func (v *View) whyNoCandidate(g *group, id int64) string {
	p := v.presenceOf(g, id)
	if _, isMember := g.member(id); !isMember {
		return fmt.Sprintf("no member has the id %d; if a broker does, %s", id, rebuildAdvice(g.Name))
	}
	if !p.isHeard() {
		return fmt.Sprintf("the broker %d sends no heartbeats; start it, or name another", id)
	}
	if !g.isInSet(id) {
		return fmt.Sprintf("the broker %d is not in the in-sync set %v; wait for a member that is, or %s",
			id, g.Set, uncleanAdvice(g.Name, fmt.Sprint(id)))
	}
	longer := v.longerLog(g, p)
	if longer == nil && !v.isSafe(g, p) {
		return fmt.Sprintf("the broker %d has lost messages; start the other members, or %s",
			id, uncleanAdvice(g.Name, fmt.Sprint(id)))
	}
	if longer == nil {
		return fmt.Sprintf("the broker %d has been away, and this leader has had less than %v to hear the others",
			id, discoveryTime)
	}
	loss := fmt.Sprintf("the broker %d has lost messages: its log ends at %v, and that of %d at %v",
		id, p.log.end, longer.ID, longer.log.end)
	if longer.isHeard() {
		return fmt.Sprintf("%s; %s", loss, uncleanAdvice(g.Name, fmt.Sprint(longer.ID)))
	}
	return fmt.Sprintf("%s; start %d, or %s", loss, longer.ID, uncleanAdvice(g.Name, fmt.Sprint(id)))
}

// whyNoMaster explains why a group has no master, by explaining why its best live member does not win.
func (v *View) whyNoMaster(g *group) string {
	heard := v.heardMembers(g)
	if len(heard) == 0 {
		return fmt.Sprintf("no member is alive; start one of the in-sync set %v", g.Set)
	}
	nearest := slices.MinFunc(heard, func(a, b *presence) int {
		return cmp.Or(trueFirst(g.isInSet(a.ID), g.isInSet(b.ID)), byRank(a, b))
	})
	return v.whyNoCandidate(g, nearest.ID)
}
