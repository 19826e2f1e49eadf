package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
)

func newBrokersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "brokers", Short: "List the brokers", Args: arguments(0, 0)}
	return remoteCommand(cmd, func(ctx context.Context, s *servers, _ []string) error {
		clusters, err := askAny(s, func(api messages.API) (*messages.Clusters, error) { return api.GetClusters(ctx) })
		if err != nil {
			return err
		}
		groups := append([]messages.Group{}, clusters.Groups...)
		slices.SortStableFunc(groups, func(a, b messages.Group) int { return cmp.Compare(a.Cluster, b.Cluster) })
		return show(s.output, groups, brokerTable(groups))
	})
}

func brokerTable(groups []messages.Group) table {
	rows := table{{"CLUSTER", "GROUP", "ID", "ROLE", "ADDRESS", "ZONE"}}
	for _, g := range groups {
		for _, m := range g.Members {
			role := "slave"
			if m.ID == messages.MasterID {
				role = "master"
			}
			rows.add(g.Cluster, g.Name, fmt.Sprint(m.ID), role, m.Addr, cmp.Or(g.Zone, "-"))
		}
	}
	return rows
}

func newTopicsCommand() *cobra.Command {
	var cluster string
	cmd := &cobra.Command{Use: "topics [SEARCH]", Short: "List the topics, or those whose name contains SEARCH", Args: arguments(0, 1)}
	cmd.Flags().StringVar(&cluster, "cluster", "", "only this cluster's topics")
	return remoteCommand(cmd, func(ctx context.Context, s *servers, args []string) error {
		topics, err := askAny(s, func(api messages.API) ([]string, error) { return listTopics(ctx, api, cluster) })
		if err != nil {
			return err
		}
		search := strings.ToLower(strings.Join(args, ""))
		return showNames(s.output, slices.DeleteFunc(topics, func(name string) bool { return !strings.Contains(strings.ToLower(name), search) }))
	})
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
	var zone string
	cmd := &cobra.Command{Use: "route TOPIC", Short: "Show where a topic lives", Args: arguments(1, 1)}
	cmd.Flags().StringVar(&zone, "zone", "", "as a client in this zone sees it")
	return remoteCommand(cmd, func(ctx context.Context, s *servers, args []string) error {
		route, err := askAny(s, func(api messages.API) (*messages.Route, error) { return api.GetZoneRoute(ctx, args[0], zone) })
		if err != nil {
			return err
		}
		queues := table{{"GROUP", "READ QUEUES", "WRITE QUEUES", "PERM"}}
		for _, q := range route.Queues {
			queues.add(q.Group, fmt.Sprint(q.ReadQueues), fmt.Sprint(q.WriteQueues), permText(q.Perm))
		}
		var notes table
		for _, extra := range routeExtras(route) {
			notes.add(extra)
		}
		return show(s.output, route, queues, brokerTable(route.Groups), notes)
	})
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

// routeExtras describes what few routes have.
func routeExtras(route *messages.Route) (extras []string) {
	if route.Ordered {
		extras = append(extras, fmt.Sprintf("ordered as %q", route.OrderConf))
	}
	for _, m := range route.Mappings {
		extras = append(extras, fmt.Sprintf("static on %s: queues %v of %d, scope %s, epoch %d, dirty %t",
			m.Group, m.Queues, m.TotalQueues, m.Scope, m.Epoch, m.Dirty))
	}
	for _, g := range route.Groups {
		for _, m := range g.Members {
			if len(m.FilterServers) > 0 {
				extras = append(extras, fmt.Sprintf("filter servers of %s: %s", m.Addr, strings.Join(m.FilterServers, " ")))
			}
		}
	}
	return extras
}
