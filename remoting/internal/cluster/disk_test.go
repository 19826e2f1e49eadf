package cluster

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
				full := fullDisk{store, time.Now(), hasRoomAfter}
				d := &disk{LogStore: store, StableStore: full, log: zap.NewNop(), closed: closed}
				addr, network := raft.NewInmemTransport("a")
				r, err := raft.NewRaft(config, &raft.MockFSM{}, d, d, raft.NewInmemSnapshotStore(), network)
				require.NoError(t, err)
				alone := raft.Configuration{Servers: []raft.Server{{ID: "a", Address: addr}}}
				require.NoError(t, r.BootstrapCluster(alone).Error())

				time.Sleep(2 * time.Minute)
				require.Equal(t, hasRoomAfter == time.Minute, r.State() == raft.Leader)
				require.Equal(t, hasRoomAfter == time.Minute, d.lastFailure() == nil)
				closeStore()
				require.NoError(t, r.Shutdown().Error())
			})
		})
	}
}

// The disk has room again by the time of the stop, so only the unwritten term stands in the way.
func TestAMemberThatStopsWithAnUnwrittenTermTakesNoPartInIt(t *testing.T) {
	sender := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("b"), Addr: []byte("b")}
	for name, isGranted := range map[string]func(*raft.InmemTransport) (bool, error){
		"a vote": func(b *raft.InmemTransport) (bool, error) {
			var reply raft.RequestVoteResponse
			err := b.RequestVote("a", "a", &raft.RequestVoteRequest{RPCHeader: sender, Term: 7}, &reply)
			return reply.Granted, err
		},
		"an entry": func(b *raft.InmemTransport) (bool, error) {
			var reply raft.AppendEntriesResponse
			request := &raft.AppendEntriesRequest{RPCHeader: sender, Term: 7, Entries: []*raft.Log{{Index: 1, Term: 7}}}
			err := b.AppendEntries("a", "a", request, &reply)
			return reply.Success, err
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store, config := raft.NewInmemStore(), raft.DefaultConfig()
				config.LocalID, config.Logger = "a", newLogger(zap.NewNop())
				closed, closeStore := context.WithTimeout(t.Context(), 100*time.Millisecond)
				defer closeStore()
				full := fullDisk{store, time.Now(), 50 * time.Millisecond}
				d := &disk{LogStore: store, StableStore: full, log: zap.NewNop(), closed: closed}
				_, a := raft.NewInmemTransport("a")
				_, b := raft.NewInmemTransport("b")
				b.Connect("a", a)
				r, err := raft.NewRaft(config, &raft.MockFSM{}, d, d, raft.NewInmemSnapshotStore(), a)
				require.NoError(t, err)

				time.Sleep(time.Millisecond)
				granted, err := isGranted(b)
				require.NoError(t, err)
				require.False(t, granted)
				require.NoError(t, r.Shutdown().Error())
			})
		})
	}
}
