package admin

import (
	"cmp"
	"context"
	"errors"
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
	fetch    func(context.Context, messages.API, messages.Page) (listPage[T], error)
	row      func(T) []string
}

type listPage[T any] struct {
	cli.Verdict
	Items []T `json:"items"`
	Total int `json:"total"`

	summary string // It is printed below the rows.
}

func addPageFlags(cmd *cobra.Command, page *messages.Page) {
	cmd.Args = cli.Arguments(0, 1)
	cmd.Flags().IntVar(&page.Limit, "limit", messages.DefaultPageSize,
		fmt.Sprint("the most rows in a list, up to ", messages.MaxPageSize))
	cmd.Flags().IntVar(&page.Offset, "offset", 0, "rows to skip")
}

// command has cmd show one page from each server.
func (l list[T]) command(cmd *cobra.Command) *cobra.Command {
	var page messages.Page
	addPageFlags(cmd, &page)
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, args []string) error {
		page.Search = strings.Join(args, "")
		answers, err := cli.AskEach(s, func(api messages.API) (listPage[T], error) {
			return cli.AskOurs(ctx, api, func(ctx context.Context) (listPage[T], error) {
				return l.fetch(ctx, api, page)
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
	rows := cli.Table{l.headings}
	for _, item := range page.Items {
		rows.Add(l.row(item)...)
	}
	notes := restNote(offset+len(page.Items), page.Total)
	if page.summary != "" {
		notes.Add(page.summary)
	}
	return []cli.Table{rows, notes}
}

func restNote(next, total int) (note cli.Table) {
	if next < total {
		note.Add(fmt.Sprintf("%d more; see them with --offset %d", total-next, next))
	}
	return note
}

func timeText(t time.Time) string { return t.Local().Format(time.DateTime) }

func newClientsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "clients [SEARCH]", Short: "List who is connected, or those whose address, release or key contains SEARCH",
	}
	kind := cmd.Flags().String("kind", "", fmt.Sprint("only one `kind` of ", messages.ClientKinds()))
	return list[messages.Client]{
		headings: []string{
			"ADDRESS", "IS", "LANGUAGE", "RELEASE", "KEY", "TLS", "SINCE", "LAST REQUEST", "CODE", "REQUESTS",
		},
		fetch: func(ctx context.Context, api messages.API, page messages.Page) (p listPage[messages.Client], _ error) {
			answer, err := api.Ask(ctx, &messages.ListClients{Page: page, Kind: messages.ClientKind(*kind)})
			reply, _ := answer.(*messages.Clients) // It is nil after an error.
			switch {
			case err != nil:
				return p, err
			case reply.Counts == nil && *kind != "":
				return p, errors.New("it is of an earlier release, which cannot tell the kinds apart")
			case reply.Counts != nil:
				p.summary = clientSummary(reply.Counts)
			}
			p.Items, p.Total = reply.Clients, reply.Total
			return p, nil
		},
		row: clientRow,
	}.command(cmd)
}

func clientSummary(counts map[messages.ClientKind]int) string {
	users := "No client or broker is connected"
	if clients, brokers := counts[messages.KindClient], counts[messages.KindBroker]; clients+brokers > 0 {
		users = fmt.Sprintf("Connections: %d of clients and %d of brokers", clients, brokers)
	}
	return fmt.Sprintf("%s. The set's own peers have %d, and its commands %d.",
		users, counts[messages.KindPeer], counts[messages.KindCommand])
}

func clientRow(c messages.Client) []string {
	kind, key, tls := string(cmp.Or(c.Kind, messages.KindClient)), c.AccessKey, "no"
	language, release := c.Language, cmp.Or(c.Release, fmt.Sprint("version ", c.Version))
	switch {
	case c.IsBroker:
		kind = string(messages.KindBroker)
	case c.Kind == messages.KindPeer || c.Kind == messages.KindCommand: // They only claim a release, for Java's sake.
		language, release = "namesrv", "-"
	case c.Audience != "":
		kind += " (" + c.Audience + ")"
	}
	if c.Signature != "" && c.Signature != messages.SignatureValid {
		key = strings.TrimSpace(fmt.Sprintf("%s (%s)", key, c.Signature))
	}
	if c.TLS {
		tls = "yes"
	}
	return []string{
		c.Addr, kind, language, release, cmp.Or(key, "-"), tls,
		timeText(c.Since), timeText(c.LastRequest), fmt.Sprint(c.LastCode), fmt.Sprint(c.Requests),
	}
}

func newMissingTopicsCommand() *cobra.Command {
	return list[messages.MissingTopic]{
		headings: []string{"TOPIC", "LOOKUPS", "LAST ASKED", "BY"},
		fetch: func(ctx context.Context, api messages.API, p messages.Page) (listPage[messages.MissingTopic], error) {
			reply, err := api.ListMissingTopics(ctx, p)
			reply = cmp.Or(reply, &messages.MissingTopics{})
			return listPage[messages.MissingTopic]{Items: reply.Topics, Total: reply.Total}, err
		},
		row: func(t messages.MissingTopic) []string {
			return []string{t.Topic, fmt.Sprint(t.Lookups), timeText(t.LastAsked), strings.Join(t.Askers, ", ")}
		},
	}.command(&cobra.Command{
		Use: "missing-topics [SEARCH]", Short: "List the unknown topics that are asked for most, and by whom",
	})
}
