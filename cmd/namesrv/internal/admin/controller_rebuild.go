package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// The leader gives a running master up to 35 s to show itself.
	reportTimeout = 40 * time.Second
	// A starting broker tries to register every 6 s, and sends a heartbeat every 5 s after that.
	confirmationTimeout = 20 * time.Second
)

func newRebuildCommand() *cobra.Command {
	var isAgreed, isUnclean bool
	cmd := &cobra.Command{
		Use: "rebuild [GROUP]", Short: "Make the state of lost, stale or unconfirmed groups anew from their brokers",
		Args: cli.Arguments(0, 1),
		Long: `Make the state of lost, stale or unconfirmed groups anew from their brokers.

It shows what the brokers report and what it would do, and does that with --yes. A master
that is running stays, and otherwise the longest log wins. Start every broker that you can
first: one that is missing later drops the messages that the new master lacks.

Without GROUP, it takes every group that needs it. Add -n if the brokers do not register
with the name servers that the controller runs in.`,
	}
	cmd.Flags().BoolVar(&isAgreed, "yes", false, "do it, without waiting for the brokers that are missing")
	cmd.Flags().BoolVar(&isUnclean, "unclean", false,
		"take in a broker that GROUP has gone on without; only one of their logs is kept")
	return cli.ControllerCommand(cmd, func(ctx context.Context, c *cli.Controllers, names []string) error {
		if isUnclean && len(names) == 0 {
			return errors.New("--unclean can lose messages, so it needs the name of one group")
		}
		return rebuildGroups(ctx, c, names, messages.RebuildGroup{DryRun: !isAgreed, Unclean: isUnclean})
	})
}

// rebuiltGroup is what came of one group's rebuild, or would.
type rebuiltGroup struct {
	Name string `json:"name"`
	*messages.Rebuilt
	Error      string `json:"error,omitempty"`
	isTooEarly bool
}

func rebuildGroups(ctx context.Context, c *cli.Controllers, names []string, request messages.RebuildGroup) error {
	results, err := awaitPlans(ctx, c, names)
	if err != nil {
		return err
	}
	isAgreed := !request.DryRun
	if isAgreed {
		if results, err = askAboutGroups(ctx, c, names, request); err != nil {
			return err
		}
		awaitConfirmation(ctx, c, results)
	}
	return showRebuild(c.Output, results, isAgreed)
}

// awaitPlans repeats a dry run while the leader says that it is too early for any group.
func awaitPlans(ctx context.Context, c *cli.Controllers, names []string) ([]rebuiltGroup, error) {
	waiting := cli.Progress{Cmd: c.Cmd}
	for end := time.Now().Add(reportTimeout); ; time.Sleep(time.Second) {
		plans, err := askAboutGroups(ctx, c, names, messages.RebuildGroup{DryRun: true})
		early := slices.IndexFunc(plans, func(r rebuiltGroup) bool { return r.isTooEarly })
		if err != nil || early < 0 || time.Now().After(end) {
			return plans, err
		}
		waiting.Say("waiting: " + plans[early].Error)
	}
}

// askAboutGroups sends the request once for each group, with that group's name and master.
func askAboutGroups(
	ctx context.Context, c *cli.Controllers, names []string, request messages.RebuildGroup,
) ([]rebuiltGroup, error) {
	status, err := readOurStatus(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(status.Groups) == 0 {
		return nil, errors.New("no broker has reported to the controller; " +
			"start them, or give running ones 10 s to find it")
	}
	registered, err := registeredMasters(ctx, c)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = groupsToRebuild(status, registered)
	}
	var requests []messages.RebuildGroup
	for _, name := range names {
		request.Group, request.Registered = name, registered[name]
		requests = append(requests, request)
	}
	leader, err := c.FindLeader(ctx)
	if err != nil {
		return nil, err
	}
	return cli.AskAt(c.Servers, leader, func(api messages.API) ([]rebuiltGroup, error) {
		return askToRebuild(ctx, api, requests)
	})
}

// askToRebuild asks about many groups at once, since each may wait for a heartbeat.
func askToRebuild(ctx context.Context, api messages.API, requests []messages.RebuildGroup) ([]rebuiltGroup, error) {
	results := make([]rebuiltGroup, len(requests))
	var asking errgroup.Group
	asking.SetLimit(32)
	for i, request := range requests {
		asking.Go(func() error {
			reply, err := api.Ask(ctx, &request)
			if errors.Is(err, messages.ErrUnsupported) {
				return errors.New("the controller's leader is of a release that cannot rebuild; upgrade it")
			}
			results[i].Name = request.Group
			results[i].Rebuilt, _ = reply.(*messages.Rebuilt) // It is nil after an error.
			if err != nil {
				results[i].Error = err.Error()
				results[i].isTooEarly = errors.Is(err, messages.ErrBusy)
			}
			return nil
		})
	}
	return results, asking.Wait()
}

func readOurStatus(ctx context.Context, c *cli.Controllers) (*messages.ControllerStatus, error) {
	status, err := cli.AskLeader[*messages.ControllerStatus](ctx, c, &messages.GetControllerStatus{})
	if errors.Is(err, messages.ErrUnsupported) {
		return nil, errors.New("this is Java's controller, which cannot rebuild its state")
	}
	if err != nil {
		return nil, err
	}
	return status, cli.NeedLeader(status)
}

func groupsToRebuild(
	status *messages.ControllerStatus, registered map[string]messages.RegisteredMaster,
) (names []string) {
	for _, g := range status.Groups {
		isOvertaken := registered[g.Name].Epoch > int64(g.MasterEpoch)
		if g.Stale != "" || g.Unconfirmed || len(g.NonMembers) > 0 || isOvertaken {
			names = append(names, g.Name)
		}
	}
	return names
}

// registeredMasters returns none unless the user has named a name server.
func registeredMasters(ctx context.Context, c *cli.Controllers) (map[string]messages.RegisteredMaster, error) {
	if !c.HasNameServer() {
		return nil, nil
	}
	return cli.AskAny(c.Servers, func(api messages.API) (map[string]messages.RegisteredMaster, error) {
		clusters, err := api.GetClusters(ctx)
		if err != nil {
			return nil, fmt.Errorf("the name server: %w", err)
		}
		masters := map[string]messages.RegisteredMaster{}
		for _, g := range clusters.Groups {
			addr, epoch, err := cli.MasterOf(ctx, api, g)
			if err != nil {
				return nil, fmt.Errorf("the name server: %w", err)
			}
			masters[g.Name] = messages.RegisteredMaster{Addr: addr, Epoch: epoch}
		}
		return masters, nil
	})
}

// awaitConfirmation updates the groups that could not be confirmed at once.
func awaitConfirmation(ctx context.Context, c *cli.Controllers, results []rebuiltGroup) {
	isPending := func(r rebuiltGroup) bool { return r.Rebuilt != nil && r.Group.Unconfirmed }
	if slices.ContainsFunc(results, isPending) {
		c.Cmd.PrintErrf("namesrv: waiting up to %v for the brokers to show who has the longest log\n",
			confirmationTimeout)
	}
	end := time.Now().Add(confirmationTimeout)
	for slices.ContainsFunc(results, isPending) && time.Now().Before(end) {
		time.Sleep(200 * time.Millisecond)
		status, err := readOurStatus(ctx, c)
		if err != nil { // The leader may be changing.
			continue
		}
		latest := map[string]messages.SyncState{}
		for _, g := range status.Groups {
			latest[g.Name] = g
		}
		for _, r := range results {
			g, isListed := latest[r.Name]
			if isListed && isPending(r) {
				r.Group = g
			}
		}
	}
}

func showRebuild(o cli.Output, results []rebuiltGroup, isAgreed bool) error {
	var tables []cli.Table
	unfinished := 0
	for _, r := range results {
		if r.Error != "" || isAgreed && r.Group.Unconfirmed {
			unfinished++
		}
		if r.Error != "" {
			tables = append(tables, cli.Table{{r.Name + ": " + r.Error}})
			continue
		}
		outcome := cli.Table{{outcomeText(r.Group, isAgreed)}}
		tables = append(tables, reportTable(r), append(outcome, lossWarnings(r.Rebuilt, isAgreed)...))
	}
	switch {
	case len(results) == 0:
		tables = append(tables, cli.Table{{"No group needs a rebuild."}})
	case !isAgreed && unfinished < len(results):
		tables = append(tables, cli.Table{
			{"Nothing has changed. Check that every broker is listed: " +
				"one that is not may have messages that these lack."},
			{"Then add --yes to do it."},
		})
	}
	if err := cli.Show(o, results, tables...); err != nil || unfinished == 0 {
		return err
	}
	return fmt.Errorf("%d of %d groups are not rebuilt", unfinished, len(results))
}

func reportTable(r rebuiltGroup) cli.Table {
	rows := cli.Table{{"GROUP", "ID", "ADDRESS", "STATE", "LOG EPOCH", "LOG OFFSET"}}
	for _, b := range r.Brokers {
		epoch, offset := fmt.Sprint(b.Epoch), fmt.Sprint(b.MaxOffset)
		if b.Epoch < 0 {
			epoch = "-"
		}
		if b.MaxOffset < 0 {
			offset = "-"
		}
		rows.Add(r.Name, fmt.Sprint(b.ID), b.Addr, string(b.State), epoch, offset)
	}
	return rows
}

func outcomeText(g messages.SyncState, isAgreed bool) string {
	master := fmt.Sprintf("%d at %s", g.MasterID, g.Member(g.MasterID).Addr)
	switch {
	case !g.Unconfirmed && isAgreed:
		return fmt.Sprintf("%s is the master of %s, in epoch %d.", master, g.Name, g.MasterEpoch)
	case !g.Unconfirmed:
		return fmt.Sprintf("%s would be the master of %s, in epoch %d.", master, g.Name, g.MasterEpoch)
	case isAgreed:
		return fmt.Sprintf("%s is still %s.", g.Name, g.Obstacle)
	case len(g.Awaited) > 0:
		return fmt.Sprintf("%s would first wait for a heartbeat from %s. "+
			"The log with the latest epoch would then win, even over a running master. "+
			"Within one epoch, a running master would stay, or else the longest log win.",
			g.Name, idList(g.Awaited...))
	}
	return fmt.Sprintf("%s would stay unconfirmed: %s.", g.Name, g.Obstacle)
}

// lossWarnings names the brokers that may have messages which the new master lacks.
func lossWarnings(r *messages.Rebuilt, isAgreed bool) (warnings cli.Table) {
	var master messages.BrokerReport
	isMaster := func(b messages.BrokerReport) bool { return b.ID == r.Group.MasterID }
	if i := slices.IndexFunc(r.Brokers, isMaster); i >= 0 {
		master = r.Brokers[i]
	}
	for _, b := range r.Brokers {
		var risk string
		switch {
		case b.State == messages.BrokerAbsent:
			risk = "is absent. When it returns, it drops any messages that the master lacks."
		case b.WasLeftOut && isAgreed:
			risk = "had been left out. Only one of its log and the group's is kept."
		case b.WasLeftOut:
			risk = "is not a member, and the group has gone on without it. " +
				"Its log and the group's cannot be merged, so --yes also needs --unclean. Copy all stores first. " +
				"To keep the group's log, empty this broker's store, apart from the file brokerIdentity."
		case master.ID != 0 && b.MaxOffset > master.MaxOffset && b.Epoch < master.Epoch:
			risk = "has a longer log than the master, from an earlier epoch, and drops the difference. " +
				"Copy its store first."
		default:
			continue
		}
		warnings.Add(fmt.Sprintf("Warning: %d at %s %s", b.ID, b.Addr, risk))
	}
	return warnings
}
