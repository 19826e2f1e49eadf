package admin

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

// list is a paged list that each server keeps for itself.
type list[T any] struct {
	headings []string
	fetch    func(context.Context, messages.API, messages.Page) (items []T, total int, err error)
	row      func(T) []string
}

type listPage[T any] struct {
	cli.Verdict
	Items []T `json:"items"`
	Total int `json:"total"`
}

// command has cmd show one page from each server.
func (l list[T]) command(cmd *cobra.Command) *cobra.Command {
	var page messages.Page
	cmd.Args = cli.Arguments(0, 1)
	cmd.Flags().IntVar(&page.Limit, "limit", messages.DefaultPageSize,
		fmt.Sprint("the most rows from each server, up to ", messages.MaxPageSize))
	cmd.Flags().IntVar(&page.Offset, "offset", 0, "rows to skip")
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		page.Search = strings.Join(args, "")
		answers, err := cli.AskEach(s, func(api messages.API) (listPage[T], error) {
			return cli.AskOurs(ctx, api, func(ctx context.Context) (p listPage[T], err error) {
				p.Items, p.Total, err = l.fetch(ctx, api, page)
				return p, err
			})
		})
		if err != nil {
			return err
		}
		if len(answers) == 1 && answers[0].Err != nil {
			return answers[0].Err
		}
		var pages []listPage[T]
		var tables []cli.Table
		for _, a := range answers {
			a.Value.Verdict = a.Verdict()
			pages = append(pages, a.Value)
			if len(answers) > 1 {
				tables = append(tables, cli.Table{{a.Server + ": " + a.Value.String()}})
			}
			tables = append(tables, l.tables(a.Value, page.Offset)...)
		}
		return cmp.Or(cli.Show(s.Output, pages, tables...), cli.Failures(answers))
	})
}

func (l list[T]) tables(page listPage[T], offset int) []cli.Table {
	if !page.OK {
		return nil
	}
	rows, rest := cli.Table{l.headings}, cli.Table{}
	for _, item := range page.Items {
		rows.Add(l.row(item)...)
	}
	if next := offset + len(page.Items); next < page.Total {
		rest.Add(fmt.Sprintf("%d more; see them with --offset %d", page.Total-next, next))
	}
	return []cli.Table{rows, rest}
}

func timeText(t time.Time) string { return t.Local().Format(time.DateTime) }

func newClientsCommand() *cobra.Command {
	return list[messages.Client]{
		headings: []string{
			"ADDRESS", "IS", "LANGUAGE", "RELEASE", "KEY", "TLS", "SINCE", "LAST REQUEST", "CODE", "REQUESTS",
		},
		fetch: func(ctx context.Context, api messages.API, page messages.Page) ([]messages.Client, int, error) {
			reply, err := api.ListClients(ctx, page)
			reply = cmp.Or(reply, &messages.Clients{})
			return reply.Clients, reply.Total, err
		},
		row: clientRow,
	}.command(&cobra.Command{
		Use: "clients [SEARCH]", Short: "List who is connected, or those whose address, release or key contains SEARCH",
	})
}

func clientRow(c messages.Client) []string {
	kind, key, tls := "client", c.AccessKey, "no"
	if c.IsBroker {
		kind = "broker"
	} else if c.Audience != "" {
		kind += " (" + c.Audience + ")"
	}
	if c.Signature != "" && c.Signature != messages.SignatureValid {
		key = strings.TrimSpace(fmt.Sprintf("%s (%s)", key, c.Signature))
	}
	if c.TLS {
		tls = "yes"
	}
	return []string{
		c.Addr, kind, c.Language, cmp.Or(c.Release, fmt.Sprint("version ", c.Version)), cmp.Or(key, "-"), tls,
		timeText(c.Since), timeText(c.LastRequest), fmt.Sprint(c.LastCode), fmt.Sprint(c.Requests),
	}
}

func newMissingTopicsCommand() *cobra.Command {
	return list[messages.MissingTopic]{
		headings: []string{"TOPIC", "LOOKUPS", "LAST ASKED", "BY"},
		fetch: func(ctx context.Context, api messages.API, page messages.Page) ([]messages.MissingTopic, int, error) {
			reply, err := api.ListMissingTopics(ctx, page)
			reply = cmp.Or(reply, &messages.MissingTopics{})
			return reply.Topics, reply.Total, err
		},
		row: func(t messages.MissingTopic) []string {
			return []string{t.Topic, fmt.Sprint(t.Lookups), timeText(t.LastAsked), strings.Join(t.Askers, ", ")}
		},
	}.command(&cobra.Command{
		Use: "missing-topics [SEARCH]", Short: "List the unknown topics that are asked for most, and by whom",
	})
}

func newAuditCommand() *cobra.Command {
	var names []string
	cmd := &cobra.Command{Use: "audit [SEARCH]", Short: "Show what has happened and who did it, the latest first"}
	cmd.Flags().StringSliceVar(&names, "kind", nil, fmt.Sprintf("only these `kinds`, of %v", messages.AuditKinds()))
	return list[messages.AuditEntry]{
		headings: []string{"TIME", "WHAT", "SUBJECT", "BY", "KEY", "DETAIL"},
		fetch: func(ctx context.Context, api messages.API, page messages.Page) ([]messages.AuditEntry, int, error) {
			var kinds []messages.AuditKind
			for _, name := range names {
				kinds = append(kinds, messages.AuditKind(name))
			}
			reply, err := api.ListAudit(ctx, page, kinds...)
			reply = cmp.Or(reply, &messages.Audit{})
			return reply.Entries, reply.Total, err
		},
		row: func(e messages.AuditEntry) []string {
			if !e.LastHeard.IsZero() {
				e.Detail += "; last heard " + timeText(e.LastHeard)
			}
			return []string{
				timeText(e.Time), string(e.Kind), e.Subject, cmp.Or(e.Caller, "-"), cmp.Or(e.AccessKey, "-"),
				cmp.Or(e.Detail, "-"),
			}
		},
	}.command(cmd)
}
