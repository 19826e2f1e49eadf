package admin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/set"
)

func newAuditCommand() *cobra.Command {
	var request messages.ListAudit
	cmd := &cobra.Command{
		Use: "audit [SEARCH]", Short: "Show what has happened in the whole set and who did it, the latest first",
	}
	kinds := cmd.Flags().StringSlice("kind", nil, fmt.Sprintf("only these `kinds`, of %v", messages.AuditKinds()))
	nodes := cmd.Flags().StringP("controllerAddr", "a", "",
		"some of the controller's nodes, as `host:port;host:port`, if it does not run in the name servers")
	addPageFlags(cmd, &request.Page)
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		request.Search, request.Limit = strings.Join(args, ""), cmp.Or(request.Limit, messages.DefaultPageSize)
		for _, name := range *kinds {
			request.Kinds = append(request.Kinds, messages.AuditKind(name))
		}
		if refusal := request.Check(); refusal != nil {
			return refusal
		}
		from, err := findTrails(ctx, s, *nodes)
		if err != nil {
			return err
		}
		if s.AsJSON {
			return showPageOfEach(ctx, from, request)
		}
		return showTrail(from, set.Audit(ctx, from.servers, request), request)
	})
}

// trails is the servers whose trails are shown. The first listed must answer, and the rest are their peers.
type trails struct {
	cli.Output
	servers []set.Server
	listed  int
}

// findTrails leaves the default name server out if the user has named only the controller's nodes.
func findTrails(ctx context.Context, s *cli.Servers, nodeList string) (found trails, err error) {
	if nodeList == "" || s.HasNameServer() {
		err = s.Survey(ctx)
	}
	var nodes []set.Server
	if err == nil && nodeList != "" {
		nodes, err = nodeTrails(ctx, s, nodeList)
	}
	return trails{Output: s.Output, servers: append(nodes, s.Set()...), listed: len(nodes) + s.Listed}, err
}

// showPageOfEach is `audit --json`, which has a page of each server's own trail.
func showPageOfEach(ctx context.Context, from trails, request messages.ListAudit) error {
	var pages []listPage[set.Entry]
	var sources []set.TrailSource
	for _, server := range from.servers {
		trail := set.Audit(ctx, []set.Server{server}, request)
		source := trail.Servers[0]
		verdict := cli.Verdict{Server: source.Server, OK: source.Error == "", Error: source.Error}
		pages = append(pages, listPage[set.Entry]{Verdict: verdict, Items: trail.Entries, Total: trail.Total})
		sources = append(sources, source)
	}
	return cmp.Or(cli.Show(from.Output, pages), failureAmong(sources[:from.listed]))
}

func showTrail(from trails, trail *set.Trail, request messages.ListAudit) error {
	if !slices.ContainsFunc(trail.Servers, func(source set.TrailSource) bool { return source.Error == "" }) {
		return failureAmong(trail.Servers)
	}
	rows := cli.Table{{"TIME", "SERVER", "WHAT", "SUBJECT", "BY", "KEY", "DETAIL"}}
	for _, e := range trail.Entries {
		if !e.LastHeard.IsZero() {
			e.Detail += "; last heard " + timeText(e.LastHeard)
		}
		rows.Add(timeText(e.Time), e.Server, string(e.Kind), cmp.Or(e.Subject, "-"),
			cmp.Or(e.Caller, "-"), cmp.Or(e.AccessKey, "-"), cmp.Or(e.Detail, "-"))
	}
	notes := restNote(request.Offset+len(trail.Entries), trail.Total)
	if trail.Total == 0 && (request.Search != "" || len(request.Kinds) > 0) {
		notes.Add("No entry matches.")
	}
	for _, source := range trail.Servers {
		if source.Error != "" {
			notes.Add(fmt.Sprintf("The entries of %s are missing: %s", source.Server, source.Error))
		}
	}
	return cmp.Or(cli.Show(from.Output, trail, rows, notes), failureAmong(trail.Servers[:from.listed]))
}

func failureAmong(sources []set.TrailSource) error {
	for _, source := range sources {
		if source.Error != "" {
			return fmt.Errorf("%s: %s", source.Server, source.Error)
		}
	}
	return nil
}
