package consensus

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

// synctest fails if any goroutine is left waiting.
func TestNothingWaitsForAFutureThatRaftHasDropped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, config := raft.NewInmemStore(), raft.DefaultConfig()
		config.LocalID, config.Logger, config.BatchApplyCh = "a", newLogger(zap.NewNop()), true
		_, network := raft.NewInmemTransport("a")
		r, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, raft.NewInmemSnapshotStore(), network)
		require.NoError(t, err)
		require.NoError(t, r.Shutdown().Error())

		var outcomes []error
		for range config.MaxAppendEntries + 1 { // Raft queues about every other one, until its queue is full.
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			outcomes = append(outcomes, await(ctx, r.Barrier(0)))
			cancel()
		}
		require.Contains(t, outcomes, context.DeadlineExceeded)
		require.Contains(t, outcomes, raft.ErrRaftShutdown)
	})
}
