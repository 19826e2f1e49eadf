package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

func verifyExport(ctx context.Context, s *cli.Servers, args []string) error {
	groups, err := persistence.ReadControllerExport(args[0])
	if err != nil {
		return err
	}
	problems, err := cli.AskAny(s, func(api messages.API) ([]string, error) { return outdated(ctx, api, groups) })
	if err != nil {
		return err
	}
	if len(problems) > 0 {
		return cmp.Or(cli.ShowNames(s.Output, problems),
			errors.New("the export is out of date; start the controller that it came from, and export again"))
	}
	line := fmt.Sprintf("the masters, epochs and running members of %d groups are as exported", len(groups))
	return cli.Show(s.Output, []string{}, cli.Table{{line}})
}

func outdated(ctx context.Context, api messages.API, groups []messages.SyncState) (problems []string, err error) {
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return nil, err
	}
	unseen := map[string]messages.SyncState{}
	for _, g := range groups {
		unseen[g.Name] = g
	}
	note := func(group, problem string) {
		if problem != "" {
			problems = append(problems, group+": "+problem)
		}
	}
	for _, running := range clusters.Groups {
		master, epoch, err := cli.MasterOf(ctx, api, running)
		if err != nil {
			return nil, err
		}
		if exported, ok := unseen[running.Name]; ok {
			note(running.Name, mismatch(running, master, epoch, exported))
		} else if epoch > 0 { // Without a controller, it is 0.
			note(running.Name, "a controller has elected its master, and the export lacks it")
		}
		delete(unseen, running.Name)
	}
	for _, g := range unseen {
		note(g.Name, mismatch(messages.Group{Cluster: g.Cluster}, "", 0, g))
	}
	slices.Sort(problems)
	return problems, nil
}

func mismatch(running messages.Group, master string, epoch int64, exported messages.SyncState) string {
	switch filed := exported.Member(exported.MasterID).Addr; {
	case running.Cluster != exported.Cluster:
		return fmt.Sprintf("the cluster is %s, and in the export %s", running.Cluster, exported.Cluster)
	case master != filed:
		return fmt.Sprintf("the master is %s, and in the export %s", cmp.Or(master, "none"), cmp.Or(filed, "none"))
	case epoch > int64(exported.MasterEpoch):
		return fmt.Sprintf("the master's epoch is %d, and in the export %d", epoch, exported.MasterEpoch)
	}
	for _, m := range running.Members {
		if !slices.ContainsFunc(exported.Members, func(e messages.SyncMember) bool { return e.Addr == m.Addr }) {
			return "the export lacks the member " + m.Addr
		}
	}
	return ""
}
