package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
)

// difference is one thing that the servers disagree on.
type difference struct {
	item
	Values map[string]*string `json:"values"` // By server; null where it is absent.
}

type diffReport struct {
	Servers     []string     `json:"servers"`
	Namespaces  []string     `json:"namespaces"` // That were compared.
	Differences []difference `json:"differences"`
}

func newDiffCommand() *cobra.Command {
	var namespaces []string
	cmd := &cobra.Command{
		Use: "diff", Short: "Compare the listed name servers' brokers, routes and KV", Args: arguments(0, 0),
		Long: `Compare the listed name servers' brokers, routes and KV, and fail if they disagree.

Brokers register with each server separately, so run it again to tell a lasting
difference from a change that was under way.`,
	}
	cmd.Flags().StringArrayVar(&namespaces, "namespace", nil, "also compare this KV `namespace`; Java's server cannot list its own")
	return remoteCommand(cmd, func(ctx context.Context, s *servers, _ []string) error {
		report, err := compareServers(ctx, s, namespaces)
		if err != nil {
			return err
		}
		if err := show(s.output, report, report.table()); err != nil || len(report.Differences) == 0 {
			return err
		}
		return fmt.Errorf("the name servers disagree; differences: %d", len(report.Differences))
	})
}

func compareServers(ctx context.Context, s *servers, namespaces []string) (*diffReport, error) {
	lists, err := askEach(s, func(api messages.API) ([]string, error) { return api.ListNamespaces(ctx) })
	if err != nil {
		return nil, err
	}
	if len(lists) < 2 {
		return nil, errors.New("diff needs two name servers or more, as in -n 'a:9876;b:9876'")
	}
	namespaces = append(namespaces, messages.OrderNamespace)
	for _, list := range lists {
		if errors.Is(list.err, messages.ErrUnsupported) {
			s.cmd.PrintErrf("namesrv: %s cannot list its KV namespaces; name any that only it has with --namespace\n", list.server)
		} else if list.err != nil {
			return nil, fmt.Errorf("%s: %w", list.server, list.err)
		}
		namespaces = append(namespaces, list.value...)
	}
	report := &diffReport{Namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces)))}
	answers, err := askEach(s, func(api messages.API) (inventory, error) { return takeInventory(ctx, api, report.Namespaces) })
	inventories := map[string]inventory{}
	for _, a := range answers {
		if a.err != nil {
			return nil, fmt.Errorf("%s: %w", a.server, a.err)
		}
		report.Servers, inventories[a.server] = append(report.Servers, a.server), a.value
	}
	report.Differences = differences(inventories)
	return report, err
}

func differences(byServer map[string]inventory) []difference {
	union, found := inventory{}, []difference{}
	for _, inv := range byServer {
		maps.Copy(union, inv)
	}
	for it, anyValue := range union {
		values, agreed := map[string]*string{}, true
		for server, inv := range byServer {
			value, present := inv[it]
			if values[server] = nil; present {
				values[server] = &value
			}
			agreed = agreed && present && value == anyValue
		}
		if !agreed {
			found = append(found, difference{it, values})
		}
	}
	slices.SortFunc(found, func(a, b difference) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name)) })
	return found
}

func (r *diffReport) table() table {
	if len(r.Differences) == 0 {
		return table{{fmt.Sprintf("%d name servers agree on brokers, routes and KV (%s)", len(r.Servers), strings.Join(r.Namespaces, ", "))}}
	}
	rows := table{{"KIND", "NAME", "SERVER", "HAS"}}
	for _, d := range r.Differences {
		for _, server := range r.Servers {
			rows.add(d.Kind, d.Name, server, *cmp.Or(d.Values[server], new("(missing)")))
		}
	}
	return rows
}
