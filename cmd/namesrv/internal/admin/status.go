package admin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
)

type serverStatus struct {
	cli.Verdict
	Groups        int     `json:"groups"`
	Brokers       int     `json:"brokers"`
	Topics        *int    `json:"topics"` // Nil if the server does not list them.
	LatencyMillis float64 `json:"latencyMillis"`
	Cold          bool    `json:"cold"`
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status", Short: "Check each name server, and count what it holds", Args: cli.Arguments(0, 0),
	}
	return cli.RemoteCommand(cmd, func(ctx context.Context, s *cli.Servers, _ []string) error {
		answers, err := cli.AskEach(s, func(api messages.API) (serverStatus, error) { return readStatus(ctx, api) })
		if err != nil {
			return err
		}
		var statuses []serverStatus
		var notes cli.Table
		rows := cli.Table{{"SERVER", "GROUPS", "BROKERS", "TOPICS", "LATENCY", "STATUS"}}
		for _, a := range answers {
			status := a.Value
			status.Verdict = a.Verdict()
			statuses = append(statuses, status)
			row := []string{a.Server, "-", "-", "-", "-", status.String()}
			if status.OK {
				row[1] = strconv.Itoa(status.Groups)
				row[2] = strconv.Itoa(status.Brokers)
				row[4] = fmt.Sprintf("%.1f ms", status.LatencyMillis)
			}
			if status.Topics != nil {
				row[3] = strconv.Itoa(*status.Topics)
			}
			rows.Add(row...)
			if status.Cold {
				notes.Add(a.Server + " is cold: it started without routes, " +
					"and may not have heard from every broker yet")
			}
		}
		return cmp.Or(cli.Show(s.Output, statuses, rows, notes), cli.Failures(answers))
	})
}

func readStatus(ctx context.Context, api messages.API) (status serverStatus, err error) {
	clusters, err := api.GetClusters(ctx)
	if err != nil {
		return status, err
	}
	status.Groups = len(clusters.Groups)
	for _, g := range clusters.Groups {
		status.Brokers += len(g.Members)
	}
	// Only a lookup tells whether the server is ready.
	const defaultTopic = "TBW102"
	start := time.Now()
	if _, err := api.GetRoute(ctx, defaultTopic); err != nil && !errors.Is(err, messages.ErrNoTopic) {
		return status, err
	}
	status.LatencyMillis = float64(time.Since(start).Microseconds()) / 1000
	list, err := api.ListTopics(ctx, messages.AllTopics, "")
	if err == nil {
		status.Topics = new(len(list.Topics))
	} else if !errors.Is(err, messages.ErrFailed) {
		return status, err
	}
	status.Cold = isCold(ctx, api)
	return status, nil
}

// isCold is false for a server that cannot say.
func isCold(ctx context.Context, api messages.API) bool {
	status, err := cli.AskOurs(ctx, api, api.GetStatus)
	return err == nil && status.Cold
}
