package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

// ControllerCommands returns this package's subcommands of namesrv controller.
func ControllerCommands() []*cobra.Command {
	status := &cobra.Command{
		Use: "status", Short: "Show the leader, the groups and the last elections", Args: cli.Arguments(0, 0),
	}
	return []*cobra.Command{cli.ControllerCommand(status, showController), newElectCommand(), newRebuildCommand()}
}

func showController(ctx context.Context, c *cli.Controllers, _ []string) error {
	status, err := c.Read(ctx)
	if err != nil {
		return err
	}
	nodes := cli.Table{{"NODE", "ADDRESS", "ROLE"}}
	for _, n := range status.Nodes {
		role := "-"
		if slices.Contains(status.Absent, n.Addr) {
			role = "absent"
		} else if n.Addr == status.Leader.Addr {
			role = "leader"
		}
		nodes.Add(n.ID, n.Addr, role)
	}
	groups := cli.Table{{"CLUSTER", "GROUP", "MASTER", "EPOCH", "IN SYNC", "ALIVE", "FAILOVER"}}
	for _, g := range status.Groups {
		var alive []int64
		for _, m := range g.Members {
			if m.Alive {
				alive = append(alive, m.ID)
			}
		}
		master, failover := "none", "ready"
		if g.MasterID != 0 {
			master = fmt.Sprintf("%d at %s", g.MasterID, g.Member(g.MasterID).Addr)
		}
		if g.Obstacle != "" {
			failover = "not now: " + g.Obstacle
		}
		groups.Add(g.Cluster, g.Name, master, fmt.Sprint(g.MasterEpoch), idList(g.Set...), idList(alive...), failover)
	}
	err = cli.Show(c.Output, status, nodes, groups, nonMemberNotes(status.Groups), electionTable(status.Elections))
	if err != nil {
		return err
	}
	if status.Raft != nil && status.Raft.Problem != "" {
		return errors.New(status.Raft.Problem)
	}
	if len(status.Absent) > 0 {
		return errors.New("no answer from " + strings.Join(status.Absent, ", "))
	}
	// An unconfirmed group may be stale too, but its brokers are about to mend that.
	isStale := func(g messages.SyncState) bool { return g.Stale != "" && !g.Unconfirmed }
	if i := slices.IndexFunc(status.Groups, isStale); i >= 0 {
		return fmt.Errorf("the state of %s is %s", status.Groups[i].Name, status.Groups[i].Obstacle)
	}
	return cli.NeedLeader(status)
}

// nonMemberNotes leaves out the unknown groups, whose rows say what to do.
func nonMemberNotes(groups []messages.SyncState) (notes cli.Table) {
	for _, g := range groups {
		for _, m := range g.NonMembers {
			if len(g.Members) > 0 {
				notes.Add(fmt.Sprintf("The broker %d at %s is not a member of %s. "+
					"If it should be, run `namesrv controller rebuild %[3]s`.",
					m.ID, m.Addr, g.Name))
			}
		}
	}
	return notes
}

func electionTable(elections []messages.Election) (rows cli.Table) {
	const shown = 10
	for i, e := range elections[:min(len(elections), shown)] {
		if i == 0 {
			rows.Add("ELECTION", "GROUP", "FROM", "TO", "EPOCH", "REASON")
		}
		reason := string(e.Reason)
		if e.Unclean {
			reason += ", may lack messages"
		}
		rows.Add(timeText(e.Time), e.Group, idList(e.FormerID), idList(e.MasterID), fmt.Sprint(e.MasterEpoch), reason)
	}
	return rows
}

func idList(ids ...int64) string {
	var texts []string
	for _, id := range ids {
		if id != 0 {
			texts = append(texts, fmt.Sprint(id))
		}
	}
	return cmp.Or(strings.Join(texts, ","), "none")
}

func newElectCommand() *cobra.Command {
	var isUnclean bool
	cmd := &cobra.Command{
		Use: "elect GROUP ID", Short: "Make a live member of a group's in-sync set its master",
		Args: cli.Arguments(2, 2),
	}
	cmd.Flags().BoolVar(&isUnclean, "unclean", false,
		"elect it even if it is not in sync; the other members drop the messages that it lacks")
	return cli.ControllerCommand(cmd, func(ctx context.Context, c *cli.Controllers, args []string) error {
		return elect(ctx, c, args, isUnclean)
	})
}

func elect(ctx context.Context, c *cli.Controllers, args []string, isUnclean bool) error {
	id, err := strconv.ParseInt(args[1], 10, 64)
	if err != nil || id < 1 {
		return fmt.Errorf("the id is %q, but must be a member's number in `namesrv controller status`, from 1 up",
			args[1])
	}
	elected, err := cli.AskLeader[*messages.Elected](ctx, c,
		&messages.DesignateMaster{Group: args[0], ID: id, Unclean: isUnclean})
	if err != nil {
		return err
	}
	g, verb := elected.Group, "is now"
	g.Name = args[0]
	if elected.Stayed {
		verb = "is already"
	}
	return cli.Show(c.Output, g, cli.Table{{cli.MasterLine(&g, verb)}})
}
