package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// A server rewrites its whole KV for each batch of writes that have arrived together. So the writes go in waves
// that are as large as a batch can be. That takes many connections, since each may have only so many unanswered.
const (
	maxConnections = 64
	maxWaveWrites  = maxConnections * cli.RequestsInFlight
	maxWaveBytes   = 4 << 20
	// A wave is repeated, since a change of leader or a busy disk must not end a long job.
	waveAttempts, wavePause = 4, 500 * time.Millisecond
)

// writeAll makes changes to one server's KV. It starts on a stage only if the one before has succeeded.
func writeAll(ctx context.Context, s *cli.Servers, addr string, stages ...[]messages.Request) error {
	done, total, progress := 0, len(slices.Concat(stages...)), cli.Progress{Cmd: s.Cmd}
	var connections []*client.Client
	for range min(maxConnections, total/cli.RequestsInFlight+1) {
		c, err := client.New(addr, s.Config)
		if err != nil {
			return err
		}
		defer c.Close()
		connections = append(connections, c)
	}
	for _, rest := range stages {
		for len(rest) > 0 {
			progress.Step(fmt.Sprintf("KV: %d of %d changes made", done, total))
			wave := nextWave(rest)
			err := sendWave(ctx, connections, wave)
			for attempt := 1; err != nil && attempt < waveAttempts && kit.Pause(ctx, wavePause); attempt++ {
				err = sendWave(ctx, connections, wave)
			}
			if err != nil {
				err = client.AboutOne(addr, err)
				return fmt.Errorf("stopped with at least %d of %d changes made: %w", done, total, err)
			}
			done, rest = done+len(wave), rest[len(wave):]
		}
	}
	return nil
}

func nextWave(writes []messages.Request) []messages.Request {
	size := 0
	for i, write := range writes {
		if i == maxWaveWrites || size >= maxWaveBytes {
			return writes[:i]
		}
		if put, isPut := write.(*messages.PutKV); isPut {
			size += len(put.Namespace) + len(put.Key) + len(put.Value)
		}
	}
	return writes
}

func sendWave(ctx context.Context, connections []*client.Client, wave []messages.Request) error {
	var writing errgroup.Group
	for i, write := range wave {
		writing.Go(func() error {
			_, err := connections[i%len(connections)].Ask(ctx, write)
			return err
		})
	}
	return writing.Wait()
}
