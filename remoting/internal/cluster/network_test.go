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

var fromLeader = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte("leader"), Addr: []byte("leader")}

// startFollower returns one member of two, and the transport through which the test speaks for the other.
func startFollower(
	t *testing.T, heartbeatTimeout, voteTimeout time.Duration,
) (leader *raft.NetworkTransport, follower *network) {
	newTransport := func() *raft.NetworkTransport {
		transport, err := raft.NewTCPTransport("127.0.0.1:0", nil, 1, time.Minute, io.Discard)
		require.NoError(t, err)
		t.Cleanup(func() { _ = transport.Close() })
		return transport
	}
	leader, follower = newTransport(), newNetwork(t.Context(), newTransport(), history{}, func(groupMessage) {})
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = "follower", io.Discard
	config.HeartbeatTimeout, config.LeaderLeaseTimeout = heartbeatTimeout, heartbeatTimeout
	config.ElectionTimeout = voteTimeout
	store, snapshots := slowTerms{raft.NewInmemStore(), heartbeatTimeout}, raft.NewInmemSnapshotStore()
	require.NoError(t, raft.BootstrapCluster(config, store, store, snapshots, follower, raft.Configuration{
		Servers: []raft.Server{
			{ID: "follower", Address: follower.LocalAddr()}, {ID: "leader", Address: leader.LocalAddr()},
		},
	}))
	member, err := raft.NewRaft(config, &raft.MockFSM{}, store, store, snapshots, follower)
	require.NoError(t, err)
	t.Cleanup(func() { member.Shutdown() })
	follower.raft.Store(member)
	return leader, follower
}

func TestAMemberThatHasYetToHearItsLeaderCanTakeOver(t *testing.T) {
	leader, follower := startFollower(t, 100*time.Millisecond, time.Hour)
	member := follower.raft.Load()
	require.IsType(t, &raft.RequestPreVoteRequest{}, (<-leader.Consumer()).Command)
	term := member.CurrentTerm()

	// The handover comes before the leader's first heartbeat.
	follower.receive(raft.RPC{
		Command: &raft.TimeoutNowRequest{RPCHeader: fromLeader}, RespChan: make(chan raft.RPCResponse, 1),
	})
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: fromLeader, Term: term}
	require.NoError(t, leader.AppendEntries("follower", follower.LocalAddr(), heartbeat, &raft.AppendEntriesResponse{}))
	require.Eventually(t, func() bool { return member.CurrentTerm() > term }, 10*time.Second, time.Millisecond)
}

func TestAFollowerForgetsALeaderThatDiesAfterItsFirstHeartbeat(t *testing.T) {
	const timeout = 100 * time.Millisecond
	leader, follower := startFollower(t, timeout, timeout)
	member := follower.raft.Load()
	var reply raft.AppendEntriesResponse
	heartbeat := &raft.AppendEntriesRequest{RPCHeader: fromLeader, Term: leadersTerm}
	require.NoError(t, leader.AppendEntries("follower", follower.LocalAddr(), heartbeat, &reply))
	require.True(t, reply.Success)
	require.Eventually(t, func() bool {
		_, id := member.LeaderWithID()
		return id == ""
	}, 10*time.Second, time.Millisecond)
}
