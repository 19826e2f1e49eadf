package failover

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

func newDecommissionCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "decommission GROUP", Short: "Take a drained and stopped group out for good", Args: cli.Arguments(1, 1),
		Long: `Take a drained and stopped group out for good.

It removes the group from the controller, ends its drain, and stops it from being reported as lost.
First drain the group, wait until its consumers have caught up, and stop its brokers.`,
	}
	force := cmd.Flags().Bool("force", false,
		"also if it was not drained, a static or ordered topic still uses it, or a name server does not answer")
	return cli.FleetCommand(cmd, func(ctx context.Context, c *cli.Controllers, args []string) error {
		return decommission(ctx, c, args[0], *force)
	})
}

func decommission(ctx context.Context, c *cli.Controllers, group string, force bool) error {
	found, err := explainOnEach(ctx, c.Servers, group)
	if err != nil {
		return err
	}
	if len(found.answered()) == 0 {
		return found.firstFailure()
	}
	var state *messages.SyncState
	if c.HasNodes() {
		if state, err = c.ReadGroup(ctx, group); err != nil {
			return err
		}
	}
	if checkName(ctx, c.Servers, group) != nil && state == nil { // It suggests no other name, which may be in use.
		return fmt.Errorf("there is no group %q; it has been decommissioned already, or the name is wrong", group)
	}
	if err := checkStopped(group, found, state); err != nil {
		return err
	}
	if objections := objectionsTo(group, found); len(objections) > 0 && !force {
		return errors.New(strings.Join(objections, "; ") + "; to go on all the same, add --force")
	}

	// The controller comes first, since it refuses if a broker has become the master meanwhile.
	if state != nil {
		if _, err := cli.AskLeader[*messages.Done](ctx, c, &messages.CleanGroup{Group: group}); err != nil {
			return err
		}
		c.Cmd.PrintErrln("removed", group, "from the controller")
	} else if !c.HasNodes() {
		c.Cmd.PrintErrln("namesrv: no listed name server runs a controller; if there is one, repeat this with -a")
	}
	c.Cmd.PrintErrln("ending its drain, and its alarm as a lost group:")
	return cli.ChangeEach(c.Servers, func(api messages.API) error {
		_, err := cli.AskOurs(ctx, api, func(ctx context.Context) (struct{}, error) {
			return struct{}{}, api.ForgetGroup(ctx, group)
		})
		if err != nil {
			return err
		}
		return api.DeleteKV(ctx, messages.DrainedNamespace, group)
	})
}

// checkStopped fails while any broker of the group runs. state may be nil.
func checkStopped(group string, found reports, state *messages.SyncState) error {
	var running []string
	for _, report := range found.answered() {
		for _, m := range report.Group.Members {
			running = append(running, m.Addr)
		}
	}
	if state != nil {
		for _, m := range state.Members {
			if m.Alive {
				running = append(running, m.Addr)
			}
		}
	}
	if len(running) == 0 {
		return nil
	}
	slices.Sort(running)
	causes := []string{fmt.Sprintf("%s still has brokers: %s", group, strings.Join(slices.Compact(running), ", "))}
	causes = append(causes, found.whatIsStranded()...)
	return errors.New(strings.Join(causes, "; ") + "; drain it, wait until its consumers have caught up, and stop them")
}

// objectionsTo returns what an operator can overrule.
func objectionsTo(group string, found reports) (objections []string) {
	if err := found.firstFailure(); err != nil {
		objections = append(objections, fmt.Sprintf("a name server would keep the drain and the alarm (%v)", err))
	}
	if !slices.ContainsFunc(found.answered(), func(r *messages.GroupReport) bool { return r.Drained }) {
		objections = append(objections, group+" was not drained, so it may have messages that no consumer has read")
	}
	if ordered := found.answered()[0].Ordered; ordered.Count > 0 {
		objections = append(objections, fmt.Sprintf("producers would send to %s again, unless you take it out of "+
			"the order of these topics with mqadmin updateOrderConf: %v", group, ordered))
	}
	if static := found.answered()[0].Static; static.Count > 0 {
		objections = append(objections, fmt.Sprintf("these static topics have queues on %s, so start it and move them "+
			"with mqadmin remappingStaticTopic: %v", group, static))
	}
	if displaced := found.answered()[0].Displaced; len(displaced) > 0 {
		objections = append(objections, strings.Join(displaced, " and ")+
			" lost id 0 to another broker within two minutes, and may still be running")
	}
	return objections
}
