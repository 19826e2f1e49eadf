package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

func newTopicsCommand() *cobra.Command {
	var filter messages.FindTopics
	cmd := &cobra.Command{
		Use: "topics [SEARCH]", Short: "List the topics, or those whose name contains SEARCH",
		Args: cli.Arguments(0, 1),
	}
	cmd.Flags().StringVar(&filter.Cluster, "cluster", "", "only this cluster's topics")
	cmd.Flags().StringVar(&filter.Group, "group", "", "only this group's topics")
	cmd.Flags().BoolVar(&filter.Unwritable, "unwritable", false,
		"only those that a producer could not send to, on any group")
	cmd.Flags().BoolVar(&filter.Stranded, "stranded", false, "only the topics that drains leave with no writable group")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		filter.Unwritable = filter.Unwritable || filter.Stranded // An earlier release knows only that.
		topics, err := cli.AskAny(s, func(api messages.API) ([]string, error) { return findTopics(ctx, api, filter) })
		if err != nil {
			return err
		}
		page := messages.Page{Search: strings.Join(args, "")}
		topics = slices.DeleteFunc(topics, func(name string) bool { return !page.Matches(name) })
		if !filter.Unwritable && !s.AsJSON {
			defer noteStranded(ctx, s, topics)
		}
		return cli.ShowNames(s.Output, topics)
	})
}

// noteStranded leaves the list itself to scripts. It says nothing if the server cannot tell.
func noteStranded(ctx context.Context, s *cli.Servers, shown []string) {
	stranded, _ := cli.AskAny(s, func(api messages.API) ([]string, error) {
		return findTopics(ctx, api, messages.FindTopics{Unwritable: true, Stranded: true})
	})
	count := len(slices.DeleteFunc(slices.Clone(shown), func(name string) bool {
		_, isStranded := slices.BinarySearch(stranded, name)
		return !isStranded
	}))
	if count > 0 {
		s.Cmd.PrintErrf("namesrv: %d of these cannot be written to; --stranded lists them\n", count)
	}
}

func findTopics(ctx context.Context, api messages.API, filter messages.FindTopics) ([]string, error) {
	if filter.Group == "" && !filter.Unwritable {
		return listTopics(ctx, api, filter.Cluster)
	}
	list, err := cli.AskOurs(ctx, api, func(ctx context.Context) (*messages.TopicList, error) {
		return api.FindTopics(ctx, &filter)
	})
	if err != nil {
		return nil, err
	}
	if len(list.Topics) == 0 && filter.Group != "" {
		if fleet, err := api.GetFleet(ctx); err == nil && !cli.HasGroup(fleet, filter.Group) {
			return nil, cli.UnknownGroup(fleet, filter.Group)
		}
	}
	return list.Topics, nil
}

func listTopics(ctx context.Context, api messages.API, cluster string) ([]string, error) {
	filter, setting := messages.AllTopics, "enableAllTopicList"
	if cluster != "" {
		filter, setting = messages.ClusterTopics, "enableTopicList"
	}
	list, err := api.ListTopics(ctx, filter, cluster)
	switch {
	case err == nil:
		return list.Topics, nil
	case err.Error() == "disable": // The protocol's whole remark.
		return nil, fmt.Errorf("the server does not list topics, because %s is false", setting)
	}
	return nil, err
}

func newRouteCommand() *cobra.Command {
	var request messages.ExplainRoute
	cmd := &cobra.Command{
		Use: "route TOPIC", Short: "Show where a topic lives, and whether it can be written to",
		Args: cli.Arguments(1, 1),
	}
	cmd.Flags().StringVar(&request.Zone, "zone", "", "as a client in this zone sees it")
	cmd.Flags().StringVar(&request.As, "as", "", "as this `audience` of the addressFile sees it")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		request.Topic = args[0]
		report, err := cli.AskAny(s, func(api messages.API) (*messages.RouteReport, error) {
			return explainRoute(ctx, api, &request)
		})
		switch {
		case err != nil:
			return err
		case report.Verdicts == nil:
			return cli.Show(s.Output, report.Route, routeTables(report)...)
		}
		return cli.Show(s.Output, report, routeTables(report)...)
	})
}

// explainRoute falls back on a plain route, without Verdicts, if the server cannot give them
// or refuses them to this caller.
func explainRoute(
	ctx context.Context, api messages.API, request *messages.ExplainRoute,
) (*messages.RouteReport, error) {
	report, err := cli.AskOurs(ctx, api, func(ctx context.Context) (*messages.RouteReport, error) {
		return api.ExplainRoute(ctx, request)
	})
	hasNoVerdicts := errors.Is(err, cli.ErrNotOurs) || errors.Is(err, messages.ErrDenied)
	if !hasNoVerdicts || request.As != "" {
		return report, err
	}
	route, err := api.GetZoneRoute(ctx, request.Topic, request.Zone)
	if err != nil {
		return nil, err
	}
	return &messages.RouteReport{Route: *route}, nil
}

func routeTables(report *messages.RouteReport) []cli.Table {
	verdicts := map[string]messages.Verdict{}
	for _, v := range report.Verdicts {
		verdicts[v.Group] = v
	}
	queues := cli.Table{{"GROUP", "READ QUEUES", "WRITE QUEUES", "PERM", "WRITABLE"}}
	brokers := cli.Table{brokerHeadings}
	var notes cli.Table
	for _, q := range report.Queues {
		writable := "-"
		if v, isKnown := verdicts[q.Group]; v.Obstacle != "" {
			writable = "no: " + string(v.Obstacle)
		} else if isKnown {
			writable = "yes"
		}
		queues.Add(q.Group, fmt.Sprint(q.ReadQueues), fmt.Sprint(q.WriteQueues), permText(q.Perm), writable)
	}
	for _, g := range report.Groups {
		brokers = append(brokers, brokerRows(g, verdicts[g.Name].ActingID)...)
	}
	for _, extra := range routeExtras(&report.Route) {
		notes.Add(extra)
	}
	if len(report.Unmapped) > 0 {
		notes.Add("not mapped, so clients get the real address: " + strings.Join(report.Unmapped, ", "))
	}
	return []cli.Table{queues, brokers, notes}
}

func permText(perm int32) string {
	letters := []byte("RWI")
	for i, bit := range []int32{messages.PermRead, messages.PermWrite, messages.PermInherit} {
		if perm&bit == 0 {
			letters[i] = '-'
		}
	}
	return fmt.Sprintf("%s (%d)", letters, perm)
}

// routeExtras describes a route's order, static mappings and filter servers. Few have any.
func routeExtras(route *messages.Route) (extras []string) {
	if route.Ordered {
		extras = append(extras, fmt.Sprintf("ordered as %q", route.OrderConf))
	}
	for _, m := range route.Mappings {
		extras = append(extras, mappingText(m))
	}
	for _, g := range route.Groups {
		for _, m := range g.Members {
			if len(m.FilterServers) > 0 {
				extras = append(extras,
					fmt.Sprintf("filter servers of %s: %s", m.Addr, strings.Join(m.FilterServers, " ")))
			}
		}
	}
	return extras
}

func mappingText(m messages.Mapping) string {
	var queues []string
	for _, q := range m.Queues {
		queues = append(queues, fmt.Sprintf("%d is its queue %d", q.Logical, q.Physical))
	}
	text := fmt.Sprintf("static on %s: of %d logical queues, %s; scope %s, epoch %d",
		m.Group, m.TotalQueues, cmp.Or(strings.Join(queues, ", "), "none is here"), m.Scope, m.Epoch)
	if m.Dirty {
		text += ", dirty"
	}
	return text
}
