package cluster

import (
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

// slowTerms stores the leader's term only once the follower's timeout is well past.
type slowTerms struct {
	*raft.InmemStore
	timeout time.Duration
}

const leadersTerm = 7

func (s slowTerms) SetUint64(key []byte, value uint64) error {
	if value == leadersTerm {
		time.Sleep(4 * s.timeout)
	}
	return s.InmemStore.SetUint64(key, value)
}

func TestAFollowerForgetsALeaderThatDiesAfterItsFirstHeartbeat(t *testing.T) {
	newTransport := func() *raft.NetworkTransport {
		transport, err := raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, io.Discard)
		require.NoError(t, err)
		t.Cleanup(func() { _ = transport.Close() })
		return transport
	}
	leader, follower := newTransport(), newNetwork(t.Context(), newTransport(), history{}, func(groupMessage) {})
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = "follower", io.Discard
	const timeout = 100 * time.Millisecond
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = timeout, timeout, timeout
	store, snapshots := slowTerms{raft.NewInmemStore(), timeout}, raft.NewInmemSnapshotStore()
	require.NoError(t, raft.BootstrapCluster(config, store, store, snapshots, follower, raft.Configuration{
		Servers: []raft.Server{
			{ID: "follower", Address: follower.LocalAddr()}, {ID: "leader", Address: leader.LocalAddr()},
		},
	}))
	member, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, snapshots, follower)
	require.NoError(t, err)
	defer member.Shutdown()
	follower.raft.Store(member)

	header := raft.RPCHeader{ProtocolVersion: config.ProtocolVersion, ID: []byte("leader"), Addr: []byte("leader")}
	var reply raft.AppendEntriesResponse
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: header, Term: leadersTerm}
	require.NoError(t, leader.AppendEntries("follower", follower.LocalAddr(), heartbeat, &reply))
	require.True(t, reply.Success)
	require.Eventually(t, func() bool {
		_, id := member.LeaderWithID()
		return id == ""
	}, 10*time.Second, time.Millisecond)
}
