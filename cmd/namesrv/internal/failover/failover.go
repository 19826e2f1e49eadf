// Package failover is the subcommands that move traffic from one broker to another: for a while, for good,
// or through a proxy.
package failover

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

// Commands returns this package's subcommands of namesrv.
func Commands() []*cobra.Command {
	return []*cobra.Command{
		newDrainCommand(), newUndrainCommand(), newSwitchoverCommand(), newDecommissionCommand(), newHAProxyCommand(),
	}
}

// reports has what each name server says of one group, or why it has not answered.
type reports []cli.Answer[*messages.GroupReport]

// explainOnEach asks every name server what depends on a group.
func explainOnEach(ctx context.Context, s *cli.Servers, group string) (reports, error) {
	return cli.AskEach(s, func(api messages.API) (*messages.GroupReport, error) {
		return cli.AskOurs(ctx, api, func(ctx context.Context) (*messages.GroupReport, error) {
			return api.ExplainGroup(ctx, group)
		})
	})
}

// answered returns the reports of the servers that gave one.
func (r reports) answered() (all []*messages.GroupReport) {
	for _, a := range r {
		if a.Err == nil {
			all = append(all, a.Value)
		}
	}
	return all
}

// undrainedServers returns the servers that have answered, and do not have the group drained.
func (r reports) undrainedServers() (servers []string) {
	for _, a := range r {
		if a.Err == nil && !a.Value.Drained {
			servers = append(servers, a.Server)
		}
	}
	return servers
}

// firstFailure returns nil if every server has answered.
func (r reports) firstFailure() error {
	for _, a := range r {
		if a.Err != nil {
			return fmt.Errorf("%s: %w", a.Server, a.Err)
		}
	}
	return nil
}

// whatIsStranded says which topics a drain would leave with no writable group. If the servers differ, it
// goes by the one with the most.
func (r reports) whatIsStranded() (causes []string) {
	worst := &messages.GroupReport{}
	for _, report := range r.answered() {
		if report.Stranded.Count+report.StrandedInZone.Count > worst.Stranded.Count+worst.StrandedInZone.Count {
			worst = report
		}
	}
	if worst.Stranded.Count > 0 {
		causes = append(causes, fmt.Sprintf("%s is the only writable group of these topics: %v",
			worst.Group.Name, worst.Stranded))
	}
	if worst.StrandedInZone.Count > 0 {
		causes = append(causes, fmt.Sprintf("%s is the only writable group of these topics in the zone %s: %v",
			worst.Group.Name, worst.Group.Zone, worst.StrandedInZone))
	}
	return causes
}

// checkName fails unless some name server knows of the group.
func checkName(ctx context.Context, s *cli.Servers, group string) error {
	if group == "" {
		return errors.New("the group's name is empty")
	}
	fleets, err := cli.AskEach(s, func(api messages.API) (*messages.Fleet, error) {
		return cli.AskOurs(ctx, api, api.GetFleet)
	})
	for _, a := range fleets {
		switch {
		case a.Err != nil:
		case cli.KnowsOf(a.Value, group):
			return nil
		default:
			err = cli.UnknownGroup(a.Value, group)
		}
	}
	return err
}
