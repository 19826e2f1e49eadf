package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/actors/health"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

// shownGroup is an item of `brokers --json`.
type shownGroup struct {
	messages.GroupState
	Unmapped map[string][]string `json:"unmapped,omitempty"` // By audience.
}

func newBrokersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "brokers [SEARCH]", Short: "List the brokers, and what keeps a group from taking messages",
		Args: cli.Arguments(0, 1),
	}
	absent := cmd.Flags().Bool("absent", false,
		"only the groups that have no broker: those lost within an hour, and drained ones")
	state := cmd.Flags().String("state", "", fmt.Sprint("only the groups in one `state` of ", messages.GroupStates()))
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		wanted, page := messages.ProblemKind(*state), messages.Page{Search: strings.Join(args, "")}
		if wanted != "" && !slices.Contains(messages.GroupStates(), wanted) {
			return fmt.Errorf("--state is %q, but must be one of %v", wanted, messages.GroupStates())
		}
		fleet, err := cli.AskAny(s, func(api messages.API) (*messages.Fleet, error) { return readFleet(ctx, api) })
		if err != nil {
			return err
		}
		isLeftOut := func(g messages.GroupState) bool {
			return !page.Matches(g.Texts()...) || wanted != "" && !slices.Contains(g.States(), wanted)
		}
		withoutBrokers := slices.DeleteFunc(fleet.Absent(), isLeftOut)
		if *absent {
			return cli.Show(s.Output, absentOf(withoutBrokers), absentNotes(withoutBrokers))
		}
		fleet.Groups = slices.DeleteFunc(fleet.Groups, isLeftOut)
		slices.SortStableFunc(fleet.Groups, func(a, b messages.GroupState) int {
			return cmp.Compare(a.Cluster, b.Cluster)
		})
		groups, rows := []shownGroup{}, cli.Table{slices.Concat(brokerHeadings, []string{"STATE"})}
		for _, g := range fleet.Groups {
			groups = append(groups, shownGroup{g, unmappedOf(fleet, g.Group)})
			for _, row := range brokerRows(g.Group, g.ActingID) {
				rows.Add(append(row, groupState(g))...)
			}
		}
		if wanted != "" { // Without a state, scripts count on a broker in each group.
			for _, g := range withoutBrokers {
				groups = append(groups, shownGroup{GroupState: g})
			}
		}
		notes := slices.Concat(detailNotes(fleet.Groups), absentNotes(withoutBrokers), unmappedNotes(fleet))
		return cli.Show(s.Output, groups, rows, notes)
	})
}

// readFleet falls back on the plain list of groups if the server is Java's.
func readFleet(ctx context.Context, api messages.API) (*messages.Fleet, error) {
	fleet, err := cli.AskOurs(ctx, api, api.GetFleet)
	if !errors.Is(err, cli.ErrNotOurs) {
		return fleet, err
	}
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return nil, err
	}
	fleet = &messages.Fleet{}
	for _, g := range clusters.Groups {
		fleet.Groups = append(fleet.Groups, messages.GroupState{Group: g})
	}
	return fleet, nil
}

var brokerHeadings = []string{"CLUSTER", "GROUP", "ID", "ROLE", "ADDRESS", "ZONE"}

// brokerRows takes the true id of any acting master, which is listed first.
func brokerRows(g messages.Group, actingID int64) (rows cli.Table) {
	for i, m := range g.Members {
		role := "slave"
		if i == 0 && actingID != 0 {
			role = "acting master"
		} else if m.ID == messages.MasterID {
			role = "master"
		}
		rows.Add(g.Cluster, g.Name, fmt.Sprint(m.ID), role, m.Addr, cmp.Or(g.Zone, "-"))
	}
	return rows
}

func groupState(g messages.GroupState) string {
	var states []string
	if !g.HasMaster() {
		states = append(states, "no master")
	}
	if len(g.RivalMasters) > 0 {
		states = append(states, strings.Join(g.RivalMasters, " and ")+" take id 0 in turn")
	}
	if g.MasterLacks.Count > 0 {
		states = append(states, "the master lacks topics: "+g.MasterLacks.String())
	}
	if g.Drained {
		states = append(states, "drained")
	}
	if g.WipedTopics > 0 {
		states = append(states, "wiped")
	}
	if g.Unheard > 0 {
		states = append(states, fmt.Sprint(g.Unheard, " not heard from since a restart or a peer's loss"))
	}
	return cmp.Or(strings.Join(states, ", "), "-")
}

func unmappedOf(fleet *messages.Fleet, g messages.Group) map[string][]string {
	unmapped := map[string][]string{}
	for audience, addrs := range fleet.Unmapped {
		for _, m := range g.Members {
			if _, found := slices.BinarySearch(addrs, m.Addr); found {
				unmapped[audience] = append(unmapped[audience], m.Addr)
			}
		}
	}
	return unmapped
}

// absentGroups is `brokers --absent --json`.
type absentGroups struct {
	Lost    []messages.LostGroup `json:"lost"`
	Drained []string             `json:"drained"`
}

func absentOf(groups []messages.GroupState) absentGroups {
	absent := absentGroups{[]messages.LostGroup{}, []string{}}
	for _, g := range groups {
		if g.Left != nil {
			absent.Lost = append(absent.Lost, messages.LostGroup{Name: g.Name, Cluster: g.Cluster, Leaving: *g.Left})
		}
		if g.Drained {
			absent.Drained = append(absent.Drained, g.Name)
		}
	}
	return absent
}

func absentNotes(groups []messages.GroupState) (notes cli.Table) {
	for _, g := range groups {
		if g.Left != nil {
			notes.Add(fmt.Sprintf("%s lost its last broker%s", g.Name, leavingText(g.Left)))
		}
		if g.Drained {
			notes.Add(strings.TrimSuffix(g.Name+" is drained, and has no broker: "+g.DrainReason, ": "))
		}
	}
	return notes
}

// detailNotes has what is too long for a group's row.
func detailNotes(groups []messages.GroupState) (notes cli.Table) {
	for _, g := range groups {
		if g.Left != nil {
			notes.Add(fmt.Sprintf("%s lost its master%s", g.Name, leavingText(g.Left)))
		}
		if g.DrainReason != "" {
			notes.Add(g.Name + " is drained: " + g.DrainReason)
		}
		if g.Stranded.Count > 0 {
			notes.Add(fmt.Sprintf("the drain of %s leaves %s with no writable group: %v",
				g.Name, health.Count(g.Stranded.Count, "topic"), g.Stranded))
		}
	}
	return notes
}

func leavingText(left *messages.Leaving) string {
	return strings.TrimSuffix(fmt.Sprintf(" at %s: %s (%s)", timeText(left.Time), left.Reason, left.Addr), " ()")
}

func unmappedNotes(fleet *messages.Fleet) (notes cli.Table) {
	for _, audience := range slices.Sorted(maps.Keys(fleet.Unmapped)) {
		if addrs := fleet.Unmapped[audience]; len(addrs) > 0 {
			notes.Add(fmt.Sprintf("not mapped for %s: %s", audience, strings.Join(addrs, ", ")))
		}
	}
	return notes
}
