package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/messages"
)

// addProblems adds to a server's health what only its Policy knows.
func (p *Policy) addProblems(problems *messages.Problems, query func(messages.Request) messages.Reply) {
	failing := maps.Clone(p.Failing())
	maps.DeleteFunc(failing, func(_ string, fails bool) bool { return !fails })
	if len(failing) > 0 {
		detail := "its files for " + strings.Join(slices.Sorted(maps.Keys(failing)), " and ") + "; its log says why"
		problems.Add(messages.ProblemFilesFail, messages.Case{Detail: detail})
	}
	for _, stranger := range p.Strangers() {
		problems.Add(messages.ProblemStrangers, messages.Case{Subject: stranger.Why, Detail: stranger.Line})
	}
	audiences := p.Addresses().Audiences()
	if len(audiences) == 0 {
		return
	}
	clusters, _ := query(&messages.GetClusters{}).(*messages.Clusters) // It is never refused.
	lackedBy := map[string][]string{}
	for _, audience := range audiences {
		for _, addr := range audience.Unmapped(clusters.Groups...) {
			lackedBy[addr] = append(lackedBy[addr], audience.Name)
		}
	}
	for _, addr := range slices.Sorted(maps.Keys(lackedBy)) {
		detail := "for " + strings.Join(lackedBy[addr], " and ")
		problems.Add(messages.ProblemUnmapped, messages.Case{Subject: addr, Detail: detail})
	}
}
