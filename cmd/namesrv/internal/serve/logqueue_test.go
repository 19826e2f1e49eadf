package serve

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/messages"
)

func TestTheLogSaysHowManyLinesItDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, out := io.Pipe()
		log, _, queue := newLogger(messages.DefaultSettings(), out)
		defer close(queue.items)
		log.Info("being written")
		synctest.Wait()
		for range maxQueuedLines + 7 {
			log.Info("queued")
		}
		began := time.Now()
		flush(log)
		require.Equal(t, flushTimeout, time.Since(began))

		go func() {
			time.Sleep(time.Second) // The fake clock moves once all is written.
			_ = out.Close()
		}()
		read, err := io.ReadAll(in)
		require.NoError(t, err)
		require.Equal(t, maxQueuedLines, strings.Count(string(read), "queued"))
		require.Regexp(t, `dropped log lines.*"lines": 7}\n$`, string(read))
	})
}
