package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors/kit"
	"github.com/actor-namesrv/namesrv/cmd/namesrv/internal/cli"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

// A server rewrites its whole KV for each batch of writes that have arrived together. So the writes go in waves
// that are as large as a batch can be, each as one request. A server that does not take those gets smaller waves
// of single writes. That takes many connections, since each may have only so many unanswered.
const (
	maxConnections  = 64
	maxSingleWrites = maxConnections * cli.RequestsInFlight
	maxWaveBytes    = 4 << 20
	bytesPerWrite   = 40 // A write takes about so many beside its texts.
	// A wave is repeated, since a change of leader or a busy disk must not end a long job.
	waveAttempts, wavePause = 4, 500 * time.Millisecond
)

// writeAll makes changes to one server's KV. It starts on a stage only if the one before has succeeded.
func writeAll(ctx context.Context, s *cli.Servers, addr string, stages ...[]messages.KVWrite) error {
	done, total, progress := 0, 0, cli.Progress{Cmd: s.Cmd}
	for _, stage := range stages {
		total += len(stage)
	}
	w := &kvWriter{}
	if total > cli.RequestsInFlight {
		w.maxInOne = messages.MaxKVWrites
	}
	for range min(maxConnections, total/cli.RequestsInFlight+1) {
		c, err := client.New(addr, s.Config)
		if err != nil {
			return err
		}
		defer c.Close()
		w.connections = append(w.connections, c)
	}
	for _, rest := range stages {
		for len(rest) > 0 {
			progress.Step(fmt.Sprintf("KV: %d of %d changes made", done, total))
			count, err := w.writeWave(ctx, rest)
			if err != nil {
				err = client.AboutOne(addr, err)
				return fmt.Errorf("stopped with at least %d of %d changes made: %w", done, total, err)
			}
			done, rest = done+count, rest[count:]
		}
	}
	return nil
}

type kvWriter struct {
	connections []*client.Client
	maxInOne    int // It is the most writes in one request, or zero if they go singly.
}

// writeWave makes the first of the writes, and returns how many.
func (w *kvWriter) writeWave(ctx context.Context, writes []messages.KVWrite) (int, error) {
	for w.maxInOne > 0 {
		wave := nextWave(writes, w.maxInOne)
		_, err := w.connections[0].Ask(ctx, &messages.WriteKV{Writes: wave})
		if err == nil {
			return len(wave), nil
		}
		// The wave may be too much for a slow server, or for its maxFrameBytes. Java's 4.9 does not answer at all.
		w.maxInOne = len(wave) / 2
		if errors.Is(err, messages.ErrUnsupported) || w.maxInOne < maxSingleWrites || !kit.Pause(ctx, wavePause) {
			w.maxInOne = 0
		}
	}
	wave := nextWave(writes, maxSingleWrites)
	err := w.sendSingly(ctx, wave)
	for attempt := 1; err != nil && attempt < waveAttempts && kit.Pause(ctx, wavePause); attempt++ {
		err = w.sendSingly(ctx, wave)
	}
	return len(wave), err
}

func nextWave(writes []messages.KVWrite, maxWrites int) []messages.KVWrite {
	size := 0
	for i, write := range writes {
		if i == maxWrites || size >= maxWaveBytes {
			return writes[:i]
		}
		size += bytesPerWrite + len(write.Namespace) + len(write.Key) + len(write.Value)
	}
	return writes
}

func (w *kvWriter) sendSingly(ctx context.Context, wave []messages.KVWrite) error {
	var writing errgroup.Group
	for i, write := range wave {
		writing.Go(func() error {
			_, err := w.connections[i%len(w.connections)].Ask(ctx, write.Request(""))
			return err
		})
	}
	return writing.Wait()
}
