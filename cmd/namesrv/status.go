package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/actor-namesrv/namesrv/messages"
)

type serverStatus struct {
	verdict
	Groups        int     `json:"groups"`
	Brokers       int     `json:"brokers"`
	Topics        *int    `json:"topics"` // Nil if the server does not list them.
	LatencyMillis float64 `json:"latencyMillis"`
	Cold          bool    `json:"cold"`
}

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Check each name server, and count what it holds", Args: arguments(0, 0)}
	return remoteCommand(cmd, func(ctx context.Context, s *servers, _ []string) error {
		answers, err := askEach(s, func(api messages.API) (serverStatus, error) { return readStatus(ctx, api) })
		if err != nil {
			return err
		}
		var statuses []serverStatus
		var notes table
		rows := table{{"SERVER", "GROUPS", "BROKERS", "TOPICS", "LATENCY", "STATUS"}}
		for _, a := range answers {
			status := a.value
			status.verdict = a.verdict()
			statuses = append(statuses, status)
			row := []string{a.server, "-", "-", "-", "-", status.String()}
			if status.OK {
				row[1], row[2], row[4] = strconv.Itoa(status.Groups), strconv.Itoa(status.Brokers), fmt.Sprintf("%.1f ms", status.LatencyMillis)
			}
			if status.Topics != nil {
				row[3] = strconv.Itoa(*status.Topics)
			}
			if rows.add(row...); status.Cold {
				notes.add(a.server + " is cold: it started without routes, and may not have heard from every broker yet")
			}
		}
		return cmp.Or(show(s.output, statuses, rows, notes), failures(answers))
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
	status, err := askOurs(ctx, api, api.GetStatus)
	return err == nil && status.Cold
}
