package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
)

func exportOnline(ctx context.Context, s *cli.Servers) (persistence.KV, error) {
	return cli.AskAny(s, func(api messages.API) (persistence.KV, error) {
		return cli.ReadAllKV(ctx, api, &cli.Progress{Cmd: s.Cmd})
	})
}

// importOnline writes only what differs, so it can be run again after a failure.
func importOnline(ctx context.Context, s *cli.Servers, imported persistence.KV, replace bool) error {
	return cli.ChangeEach(s, func(api messages.API) (err error) {
		var current persistence.KV
		if replace {
			current, err = cli.ReadAllKV(ctx, api, &cli.Progress{Cmd: s.Cmd})
		} else {
			current, err = persistence.FetchKV(ctx, api, slices.Collect(maps.Keys(imported)))
		}
		if err != nil {
			return err
		}
		puts, deletes := changesFrom(current, imported)
		if !replace {
			deletes = nil
		}
		return writeAll(ctx, api, &cli.Progress{Cmd: s.Cmd}, puts, deletes)
	})
}

// changesFrom returns the requests that turn one KV into another.
func changesFrom(current, wanted persistence.KV) (puts, deletes []messages.Request) {
	for namespace, values := range wanted {
		for key, value := range values {
			if old, exists := current[namespace][key]; !exists || old != value {
				puts = append(puts, &messages.PutKV{Namespace: namespace, Key: key, Value: value})
			}
		}
	}
	for namespace, values := range current {
		for key := range values {
			if _, stays := wanted[namespace][key]; !stays {
				deletes = append(deletes, &messages.DeleteKV{Namespace: namespace, Key: key})
			}
		}
	}
	return puts, deletes
}

// writeAll starts on a stage only if the one before has succeeded.
func writeAll(ctx context.Context, api messages.API, progress *cli.Progress, stages ...[]messages.Request) error {
	var done atomic.Int64
	total := len(slices.Concat(stages...))
	for _, stage := range stages {
		writes, failed := errgroup.WithContext(ctx)
		writes.SetLimit(cli.RequestsInFlight)
		for i := 0; i < len(stage) && failed.Err() == nil; i++ {
			progress.Step(fmt.Sprintf("KV: %d of %d changes made", done.Load(), total))
			writes.Go(func() error {
				_, err := api.Ask(ctx, stage[i])
				if err == nil {
					done.Add(1)
				}
				return err
			})
		}
		if err := writes.Wait(); err != nil {
			return fmt.Errorf("stopped after %d of %d changes: %w", done.Load(), total, err)
		}
	}
	return nil
}
