package set

import (
	"context"
	"errors"
	"slices"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// Examine asks each server for its health. One that answers under two names is counted once.
func Examine(ctx context.Context, servers []Server) health.Set {
	answers := askEach(servers, func(server Server) health.Server {
		report, err := server.GetHealth(ctx)
		isPartial := errors.Is(err, messages.ErrUnsupported)
		if isPartial {
			report, err = examineInPart(ctx, server.API)
		}
		err = client.AboutOne(server.Addr, err)
		return health.Server{Addr: server.Addr, ServerHealth: report, Err: err, IsPartial: isPartial}
	})
	instances := map[string]bool{}
	return health.Set{Servers: slices.DeleteFunc(answers, func(a health.Server) bool {
		if a.Err != nil || a.Status == nil {
			return false
		}
		isRepeat := instances[a.Status.Instance]
		instances[a.Status.Instance] = true
		return isRepeat
	})}
}

// examineInPart is for a set that is being upgraded or moved from Java, which needs the verdict most.
func examineInPart(ctx context.Context, api messages.API) (*messages.ServerHealth, error) {
	report := &messages.ServerHealth{IsReady: true}
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return nil, err
	}
	for _, g := range clusters.Groups {
		for _, m := range g.Members {
			report.Hears = append(report.Hears, m.Addr)
		}
	}
	slices.Sort(report.Hears)
	fleet, err := api.GetFleet(ctx)
	if err == nil {
		health.AddGroups(&report.Problems, fleet)
		report.Status, err = api.GetStatus(ctx)
	}
	if errors.Is(err, messages.ErrUnsupported) {
		report.Problems.Add(messages.ProblemUnchecked, messages.Case{Detail: "it is Java's name server"})
		return report, nil
	}
	if err != nil {
		return nil, err
	}
	report.Problems.Add(messages.ProblemUnchecked, messages.Case{Detail: "it is of an earlier release"})
	health.AddStatus(&report.Problems, report.Status)
	report.IsReady = !report.Status.Filling
	hasUnheard := slices.ContainsFunc(fleet.Groups, func(g messages.GroupState) bool { return g.Unheard > 0 })
	if report.Status.SecondHand > 0 || hasUnheard { // It does not say which brokers those are.
		report.Hears = nil
	}
	return report, nil
}
