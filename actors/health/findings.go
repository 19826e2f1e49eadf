// Package health has the rules that say what is wrong with a set of servers, and whether one of them
// can stop. It is for this module's own packages, and may change in any release; a host sends
// [messages.GetHealth]. The commands, the API, the console and the metrics all take their problems from here.
//
// Each server adds what it finds to a [messages.ServerHealth], with the functions in this file. A [Set]
// has those of all servers, and gives the verdict.
package health

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

// AddGroups adds what is wrong with the groups in a server's routes.
func AddGroups(problems *messages.Problems, fleet *messages.Fleet) {
	for _, g := range slices.Concat(fleet.Groups, fleet.Absent()) {
		for _, kind := range g.States() {
			// A drained group takes no messages anyway, and its master may be down for the work.
			isPlanned := kind == messages.ProblemNoMaster && g.Drained
			if kind == messages.ProblemUnheard || isPlanned { // The server names the unheard brokers themselves.
				continue
			}
			found := messages.Case{Subject: g.Name, Detail: detailOf(&g, kind)}
			found.IsSecondHand = g.Left != nil && g.Left.Reason == messages.ReasonWithdrawn
			if kind == messages.ProblemDrained || kind == messages.ProblemStranded {
				found.Command = command("undrain", g.Name)
			}
			problems.Add(kind, found)
		}
	}
}

// detailOf returns what is known about one of a group's states, or "".
func detailOf(g *messages.GroupState, state messages.ProblemKind) string {
	switch state {
	case messages.ProblemLost, messages.ProblemNoMaster:
		if g.Left != nil {
			when := g.Left.Time.UTC().Format(time.DateTime)
			return fmt.Sprintf("%s left at %s UTC: %s", g.Left.Addr, when, g.Left.Reason)
		}
	case messages.ProblemRivalMasters:
		return strings.Join(g.RivalMasters, " and ")
	case messages.ProblemLacksTopics:
		return g.MasterLacks.String()
	case messages.ProblemStranded:
		return g.Stranded.String()
	case messages.ProblemDrained:
		return g.DrainReason
	case messages.ProblemWiped:
		return Count(g.WipedTopics, "topic")
	}
	return ""
}

// Count puts a number before a noun, as in "1 topic" or "2 topics".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

func command(words, group string) string {
	if strings.HasPrefix(group, "-") { // It would be taken for a flag.
		return ""
	}
	return "namesrv " + words + " " + messages.ShellWord(group)
}

// AddStatus adds what is wrong between a server and its peers.
func AddStatus(problems *messages.Problems, status *messages.Status) {
	if status.Cold {
		problems.Add(messages.ProblemCold, messages.Case{})
	}
	for _, peer := range status.Peers {
		switch {
		case peer.State == messages.PeerUnreachable:
			problems.Add(messages.ProblemServerDown, messages.Case{Subject: peer.Addr, Detail: peer.Error})
		case peer.State == messages.PeerUnwatchable:
			problems.Add(messages.ProblemUnchecked, messages.Case{Subject: peer.Addr, Detail: peer.Error})
		case peer.Disagreement() != "":
			problems.Add(messages.ProblemDisagreement, messages.Case{Subject: peer.Addr, Detail: peer.Disagreement()})
		}
	}
	if status.KV != nil {
		addRaft(problems, status.KV, "", messages.ProblemKVNoLeader, messages.ProblemKVNotWhole)
	}
}

func addRaft(
	problems *messages.Problems, s *messages.RaftStatus, subject string, noLeader, notWhole messages.ProblemKind,
) {
	found := messages.Case{Subject: subject, Detail: s.Problem}
	switch {
	case s.CannotWrite:
		problems.Add(messages.ProblemDiskFails, found)
	case s.Leader == "":
		problems.Add(noLeader, found)
	case s.Problem != "":
		problems.Add(notWhole, found)
	}
}

// AddController adds what is wrong with the controller's nodes and with its groups. status is nil if no
// node has answered. drained has the names of the drained groups, sorted. It sets the nodes' HearsAlone.
func AddController(
	problems *messages.Problems, nodes []messages.NodeHealth, status *messages.ControllerStatus, drained []string,
) {
	for _, n := range nodes {
		if n.Raft == nil {
			problems.Add(messages.ProblemNodeDown, messages.Case{Subject: n.Addr, Detail: n.Error})
			continue
		}
		addRaft(problems, n.Raft, n.Addr, messages.ProblemControllerNoLeader, messages.ProblemControllerNotWhole)
	}
	if status == nil || !status.IsLeader && !status.HasLeadersGroups { // A node's own state may be old, or empty.
		if slices.ContainsFunc(nodes, func(n messages.NodeHealth) bool { return isWorking(n.Raft) }) {
			const detail = "the controller's leader has not answered in time, so its groups are unknown"
			problems.Add(messages.ProblemUnchecked, messages.Case{Detail: detail})
		}
		return
	}
	inRoutes := map[string]int{}
	for i, c := range problems.Cases(messages.ProblemNoMaster) {
		inRoutes[c.Subject] = i
	}
	for _, g := range status.Groups {
		_, isDrained := slices.BinarySearch(drained, g.Name)
		kind := kindOf(&g, isDrained)
		found := messages.Case{Subject: g.Name, Detail: strings.TrimPrefix(g.Obstacle, "it has no master: ")}
		switch i, isListed := inRoutes[g.Name]; {
		case kind == messages.ProblemNoMaster && isListed:
			listed := &problems.Cases(kind)[i]
			listed.Detail = strings.TrimPrefix(listed.Detail+"; "+found.Detail, "; ")
		case kind == messages.ProblemStale:
			found.Detail, found.Command = g.Stale, command("controller rebuild", g.Name)
			problems.Add(kind, found)
		case kind != "":
			problems.Add(kind, found)
		}
		addNonMembers(problems, &g)
		noteSoleHearers(nodes, &g)
	}
}

// noteSoleHearers records in each node a broker of the group that no other node hears.
func noteSoleHearers(nodes []messages.NodeHealth, g *messages.SyncState) {
	for _, m := range g.Members {
		if i := slices.IndexFunc(nodes, func(n messages.NodeHealth) bool { return n.ID == m.HeardOnlyBy }); i >= 0 {
			nodes[i].HearsAlone = m.Addr
		}
	}
}

// kindOf returns the worst problem of a controller's group, or "".
func kindOf(g *messages.SyncState, isDrained bool) messages.ProblemKind {
	isAlive := func(m messages.SyncMember) bool { return m.Alive }
	switch {
	case g.Unconfirmed:
		return messages.ProblemUnconfirmed
	case g.Stale != "":
		return messages.ProblemStale
	case g.Obstacle == "" || isDrained && !slices.ContainsFunc(g.Members, isAlive):
		return ""
	case g.MasterID == 0 && !isDrained:
		return messages.ProblemNoMaster
	}
	return messages.ProblemNoFailover
}

func addNonMembers(problems *messages.Problems, g *messages.SyncState) {
	if g.Stale != "" || g.Unconfirmed { // What mends the group takes them in.
		return
	}
	for _, m := range g.NonMembers {
		problems.Add(messages.ProblemNotAMember, messages.Case{
			Subject: m.Addr, Detail: fmt.Sprintf("it has the id %d in %s", m.ID, g.Name),
			Command: command("controller rebuild", g.Name),
		})
	}
}
