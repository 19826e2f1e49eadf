package consensus

import (
	"context"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"go.uber.org/zap"
)

type fullDisk struct {
	raft.StableStore
	after  time.Time
	length time.Duration
}

func (d fullDisk) SetUint64(key []byte, value uint64) error {
	if age := time.Since(d.after); age > 0 && age < d.length {
		return syscall.ENOSPC
	}
	return d.StableStore.SetUint64(key, value)
}

func TestAFullDiskStallsRaftAndDoesNotCrashIt(t *testing.T) {
	for name, hasRoomAfter := range map[string]time.Duration{"for a while": time.Minute, "until the end": time.Hour} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, config := raft.NewInmemStore(), raft.DefaultConfig()
				config.LocalID, config.Logger = "a", newLogger(zap.NewNop())
				closed, closeStore := context.WithCancel(t.Context())
				d := &disk{LogStore: store, StableStore: fullDisk{store, time.Now(), hasRoomAfter}, log: zap.NewNop(), closed: closed}
				addr, network := raft.NewInmemTransport("a")
				r, err := raft.NewRaft(config, &raft.MockFSM{}, d, d, raft.NewInmemSnapshotStore(), network)
				require.NoError(t, err)
				require.NoError(t, r.BootstrapCluster(raft.Configuration{Servers: []raft.Server{{ID: "a", Address: addr}}}).Error())

				time.Sleep(2 * time.Minute)
				require.Equal(t, hasRoomAfter == time.Minute, r.State() == raft.Leader)
				require.Equal(t, hasRoomAfter == time.Minute, d.lastFailure() == nil)
				closeStore()
				require.NoError(t, r.Shutdown().Error())
			})
		})
	}
}
