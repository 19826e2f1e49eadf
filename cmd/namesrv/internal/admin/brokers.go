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
		Use: "brokers", Short: "List the brokers, and what keeps a group from taking messages",
		Args: cli.Arguments(0, 0),
	}
	absent := cmd.Flags().Bool("absent", false,
		"only the groups that have no broker: those lost within an hour, and drained ones")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, _ []string) error {
		fleet, err := cli.AskAny(s, func(api messages.API) (*messages.Fleet, error) { return readFleet(ctx, api) })
		if err != nil {
			return err
		}
		if *absent {
			return cli.Show(s.Output, absentOf(fleet), absentOf(fleet).notes())
		}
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
		return cli.Show(s.Output, groups, rows, append(absentOf(fleet).notes(), unmappedNotes(fleet)...))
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
		states = append(states, fmt.Sprint(g.Unheard, " not heard from yet"))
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

func absentOf(fleet *messages.Fleet) absentGroups {
	drained := slices.DeleteFunc(append([]string{}, fleet.Drained...), func(name string) bool {
		return cli.HasGroup(fleet, name)
	})
	return absentGroups{append([]messages.LostGroup{}, fleet.Lost...), drained}
}

func (a absentGroups) notes() (notes cli.Table) {
	for _, g := range a.Lost {
		notes.Add(fmt.Sprintf("%s lost its last broker at %s: %s", g.Name, timeText(g.Time), g.Reason))
	}
	for _, name := range a.Drained {
		notes.Add(name + " is drained, and has no broker")
	}
	return notes
}

func unmappedNotes(fleet *messages.Fleet) (notes cli.Table) {
	for _, audience := range slices.Sorted(maps.Keys(fleet.Unmapped)) {
		if addrs := fleet.Unmapped[audience]; len(addrs) > 0 {
			notes.Add(fmt.Sprintf("not mapped for %s: %s", audience, strings.Join(addrs, ", ")))
		}
	}
	return notes
}
