package messages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
)

// Problem is one thing that is wrong now. The console and the commands both take theirs from
// the methods in this file, so that they cannot disagree.
type Problem struct {
	Severity Severity
	Area     Area
	Text     string // It is the same for all problems of one kind.
	Subject  string // It names what has the problem, such as a group or an address, or is empty.
	Detail   string // It says more about this subject, or is empty.
}

// Severity says whether a [Problem] costs service now.
type Severity string

// The severities.
const (
	SeverityFailure Severity = "failure"
	SeverityWarning Severity = "warning"
)

// Area is where to look for more about a [Problem]: a view of the console, and a command.
type Area string

// The areas.
const (
	AreaServer     Area = ""
	AreaBrokers    Area = "brokers"
	AreaPeers      Area = "peers"
	AreaController Area = "controller"
)

// Problems is a list of them.
type Problems []Problem

// AddFailure adds a problem that costs service now.
func (p *Problems) AddFailure(area Area, text, subject string) {
	*p = append(*p, Problem{Severity: SeverityFailure, Area: area, Text: text, Subject: subject})
}

// AddWarning adds a problem that does not.
func (p *Problems) AddWarning(area Area, text, subject string) {
	*p = append(*p, Problem{Severity: SeverityWarning, Area: area, Text: text, Subject: subject})
}

// Problems returns what is wrong with the groups.
func (f *Fleet) Problems() (problems Problems) {
	for _, g := range f.Lost {
		problems.AddFailure(AreaBrokers, "Groups that have lost their last broker in the past hour", g.Name)
	}
	for _, g := range f.Groups {
		if !g.HasMaster() {
			problems.AddFailure(AreaBrokers, "Groups with no master, which take no messages", g.Name)
		}
		if g.MasterLacks.Count > 0 {
			const text = "Groups whose new master lacks topics; create those again with mqadmin updateTopic"
			problems.AddFailure(AreaBrokers, text, g.Name+": "+g.MasterLacks.String())
		}
		if len(g.RivalMasters) > 0 {
			const text = "Groups whose brokers take id 0 in turn; give one another brokerName or brokerId"
			problems.AddFailure(AreaBrokers, text, g.Name+": "+strings.Join(g.RivalMasters, " and "))
		}
		if g.WipedTopics > 0 {
			problems.AddWarning(AreaBrokers, "Groups whose write permission is wiped", g.Name)
		}
	}
	for _, name := range f.Drained {
		problems.AddWarning(AreaBrokers, "Drained groups", name)
	}
	for _, audience := range slices.Sorted(maps.Keys(f.Unmapped)) {
		for _, addr := range f.Unmapped[audience] {
			problems.AddWarning(AreaBrokers, "Brokers that the addressFile does not map for "+audience, addr)
		}
	}
	return problems
}

// Problems returns what is wrong between the server and its peers.
func (s *Status) Problems() (problems Problems) {
	if s.Cold {
		const text = "This server has just started without routes, and may not have heard from every broker yet"
		problems.AddWarning(AreaServer, text, "")
	}
	for _, peer := range s.Peers {
		problems = append(problems, peer.Problems()...)
	}
	return append(problems, s.KV.problems(AreaPeers, "KV")...)
}

// LastingDisagreement is how long peers must differ before that is a problem. A shorter
// disagreement may be a series of changes that are on their way.
const LastingDisagreement = 5 * time.Second

// Problems returns what is wrong between the server and this peer. Each has a Detail.
func (p PeerStatus) Problems() (problems Problems) {
	warn := func(text, detail string) {
		problems = append(problems, Problem{SeverityWarning, AreaPeers, text, p.Addr, detail})
	}
	if p.Error != "" || p.State == PeerUnreachable || p.State == PeerUnwatchable {
		detail := cmp.Or(p.Error, "it is "+string(p.State))
		warn("Peers that cannot be followed", detail)
	}
	var differences []string
	if p.RoutesDifferFor >= LastingDisagreement {
		differences = append(differences, fmt.Sprint("routes have differed for ", p.RoutesDifferFor.Round(time.Second)))
	}
	if p.KVDiffersFor >= LastingDisagreement {
		differences = append(differences, fmt.Sprint("KV has differed for ", p.KVDiffersFor.Round(time.Second)))
	}
	if len(differences) > 0 {
		detail := strings.Join(differences, "; ") + " (see namesrv diff)"
		warn("Peers that have other routes or KV", detail)
	}
	return problems
}

// Problems returns what is wrong with the controller and its groups.
func (s *ControllerStatus) Problems() Problems {
	problems := s.Raft.problems(AreaController, "The controller")
	for _, addr := range s.Absent {
		problems.AddWarning(AreaController, "Nodes of the controller that are down or cannot write", addr)
	}
	for _, g := range s.Groups {
		if g.Obstacle != "" {
			problems.AddWarning(AreaController, "Groups that could not fail over now", g.Name)
		}
	}
	return problems
}

func (s *RaftStatus) problems(area Area, whose string) (problems Problems) {
	switch {
	case s == nil || s.Problem == "":
	case s.Leader == "":
		problems.AddFailure(area, whose+" has no leader, and takes no changes", s.Problem)
	default:
		problems.AddWarning(area, whose+" lacks a member", s.Problem)
	}
	return problems
}
