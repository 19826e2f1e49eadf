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

type diffReport struct {
	Servers     []string      `json:"servers"` // Those that were compared.
	Failed      []cli.Verdict `json:"failed,omitempty"`
	Namespaces  []string      `json:"namespaces"` // Those that were compared.
	Differences []*difference `json:"differences"`
}

func newDiffCommand() *cobra.Command {
	var namespaces []string
	cmd := &cobra.Command{
		Use: "diff", Short: "Compare the listed name servers' brokers, routes and KV", Args: cli.Arguments(0, 0),
		Long: `Compare the listed name servers' brokers, routes and KV, and fail if they disagree
or one does not answer. Differences that share a cause are shown as one.

Brokers register with each server separately, so run it again to tell a lasting
difference from a change that was under way.`,
	}
	cmd.Flags().StringArrayVar(&namespaces, "namespace", nil,
		"also compare this KV `namespace`; Java's server cannot list its own")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, _ []string) error {
		report, err := compareServers(ctx, s, namespaces)
		if err != nil {
			return err
		}
		err = cli.Show(s.Output, report, report.tables()...)
		if len(report.Differences) > 0 {
			return cmp.Or(err, fmt.Errorf("the name servers disagree; differences: %d", len(report.Differences)))
		}
		if len(report.Failed) > 0 {
			listed := len(report.Failed) + len(report.Servers)
			return cmp.Or(err, fmt.Errorf("%d of %d name servers failed", len(report.Failed), listed))
		}
		return err
	})
}

func compareServers(ctx context.Context, s *cli.Servers, namespaces []string) (*diffReport, error) {
	lists, err := cli.AskEach(s, func(api messages.API) ([]string, error) { return api.ListNamespaces(ctx) })
	if err != nil {
		return nil, err
	}
	if len(lists) < 2 {
		return nil, errors.New("diff needs two name servers or more, as in -n 'a:9876;b:9876'")
	}
	namespaces = append(namespaces, messages.OrderNamespace)
	for _, list := range lists {
		namespaces = append(namespaces, list.Value...)
	}
	report := &diffReport{Namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces)))}
	answers, err := cli.AskEach(s, func(api messages.API) (inventory, error) {
		return takeInventory(ctx, api, report.Namespaces)
	})
	inventories := map[string]inventory{}
	var failure error
	for i, a := range answers {
		if a.Err != nil {
			report.Failed, failure = append(report.Failed, a.Verdict()), fmt.Errorf("%s: %w", a.Server, a.Err)
			continue
		}
		if lists[i].Err != nil {
			s.Cmd.PrintErrf("namesrv: %s cannot list its KV namespaces; name any that only it has with --namespace\n",
				a.Server)
		}
		report.Servers, inventories[a.Server] = append(report.Servers, a.Server), a.Value
	}
	if len(report.Servers) < 2 {
		return nil, cmp.Or(err, fmt.Errorf("fewer than two name servers answered; %w", failure))
	}
	report.Differences = causes(inventories)
	return report, nil
}

func (r *diffReport) tables() []cli.Table {
	var failed cli.Table
	for _, f := range r.Failed {
		failed.Add(f.Server + " was not compared: " + f.Error)
	}
	if len(r.Differences) == 0 {
		agreement := fmt.Sprintf("%d name servers agree on brokers, routes and KV (%s)",
			len(r.Servers), strings.Join(r.Namespaces, ", "))
		return []cli.Table{{{agreement}}, failed}
	}
	rows := cli.Table{{"KIND", "NAME", "SERVER", "HAS"}}
	for _, d := range r.Differences {
		for _, server := range r.Servers {
			rows.Add(d.Kind, d.title(), server, *cmp.Or(d.Values[server], new("(missing)")))
		}
	}
	return []cli.Table{rows, failed}
}
