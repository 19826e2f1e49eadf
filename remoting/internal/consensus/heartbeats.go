package consensus

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// network is Raft's transport, except that only routine heartbeats bypass Raft's main loop.
//
// Raft handles each heartbeat on the connection's goroutine, so that a slow disk costs no election.
// But one that ends a silence, or brings a new term, races with the follower's timeout, and can leave
// a candidate that still names a leader. If that leader then dies, the candidate refuses every other
// member's pre-vote for ever. So such heartbeats take their turn in the main loop.
type network struct {
	*raft.NetworkTransport
	closed context.Context
	calls  chan raft.RPC
	member atomic.Pointer[raft.Raft] // It is nil until Raft has started.
}

func newNetwork(closed context.Context, transport *raft.NetworkTransport) *network {
	n := &network{NetworkTransport: transport, closed: closed, calls: make(chan raft.RPC)}
	go func() {
		for {
			select {
			case call := <-transport.Consumer():
				n.passToMainLoop(call)
			case <-closed.Done():
				return
			}
		}
	}()
	return n
}

func (n *network) Consumer() <-chan raft.RPC { return n.calls }

func (n *network) SetHeartbeatHandler(handleAtOnce func(raft.RPC)) {
	n.NetworkTransport.SetHeartbeatHandler(func(call raft.RPC) {
		if n.isRoutine(call) {
			handleAtOnce(call)
		} else {
			n.passToMainLoop(call)
		}
	})
}

func (n *network) isRoutine(call raft.RPC) bool {
	heartbeat, ok := call.Command.(*raft.AppendEntriesRequest)
	member := n.member.Load()
	if !ok || member == nil || member.State() != raft.Follower {
		return false
	}
	return heartbeat.Term == member.CurrentTerm() && time.Since(member.LastContact()) < electionTimeout*3/4
}

func (n *network) passToMainLoop(call raft.RPC) {
	select {
	case n.calls <- call:
	case <-n.closed.Done():
	}
}
