package cluster

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"
)

// network is Raft's transport. It tells the GroupActor which calls were acknowledged, holds incoming
// ones against the member's history, and lets only routine heartbeats bypass Raft's main loop.
//
// Raft handles each heartbeat on the connection's goroutine, so that a slow disk costs no election.
// But one that ends a silence, or brings a new term, races with the follower's timeout, and can leave
// a candidate that still names a leader. If that leader then dies, the candidate refuses every other
// member's pre-vote for ever. So such heartbeats take their turn in the main loop.
type network struct {
	*raft.NetworkTransport
	closed  context.Context
	calls   chan raft.RPC
	history history
	tell    func(groupMessage)
	raft    atomic.Pointer[raft.Raft] // It is nil until Raft has started.
}

func newNetwork(closed context.Context, transport *raft.NetworkTransport, h history, tell func(groupMessage)) *network {
	n := &network{NetworkTransport: transport, closed: closed, calls: make(chan raft.RPC), history: h, tell: tell}
	go func() {
		for {
			select {
			case call := <-transport.Consumer():
				n.receive(call)
			case <-closed.Done():
				return
			}
		}
	}()
	return n
}

func (n *network) AppendEntries(
	id raft.ServerID, target raft.ServerAddress, request *raft.AppendEntriesRequest, reply *raft.AppendEntriesResponse,
) error {
	sentAt := time.Now()
	err := n.NetworkTransport.AppendEntries(id, target, request, reply)
	if err == nil && reply.Term == request.Term {
		n.tell(&acknowledged{member: string(id), sentAt: sentAt})
	}
	return err
}

// receive keeps from Raft what this member has applied already. Raft would overwrite such an entry
// without applying the new one, and cannot compare one that it has since compacted.
func (n *network) receive(call raft.RPC) {
	r := n.raft.Load() // No connection is admitted before it is set.
	applied, isConsistent := r.AppliedIndex(), true
	switch request := call.Command.(type) {
	case *raft.AppendEntriesRequest:
		if request.Term >= r.CurrentTerm() && request.PrevLogEntry < applied {
			isConsistent = n.history.dropApplied(request, applied)
		}
	case *raft.TimeoutNowRequest:
		go n.takeOverAsFollower(call)
		return
	case *raft.InstallSnapshotRequest:
		if request.Term < r.CurrentTerm() || request.LastLogIndex > applied {
			break
		}
		if isConsistent = n.history.hasTermAt(request.LastLogIndex, request.LastLogTerm); isConsistent {
			go func() {
				_, err := io.Copy(io.Discard, call.Reader)
				call.Respond(&raft.InstallSnapshotResponse{Term: request.Term, Success: true}, err)
			}()
			return
		}
	}
	if isConsistent {
		n.passToMainLoop(call)
		return
	}
	n.tell(&contradicted{})
	call.Respond(nil, errors.New("this member has applied changes that the leader lacks"))
}

// takeOverAsFollower holds a handover back until the member has heard its leader. One that has just started is in
// a pre-vote, and Raft starts no election for a member that is a candidate already. It would also ignore the
// leader's heartbeats from then on, until that pre-vote had timed out.
func (n *network) takeOverAsFollower(call raft.RPC) {
	const pause = 2 * time.Millisecond
	deadline := time.Now().Add(electionTimeout / 2)
	for !n.hearsLeader() && time.Now().Before(deadline) && n.closed.Err() == nil {
		time.Sleep(pause)
	}
	n.passToMainLoop(call)
}

// hearsLeader reports whether the member is a follower whose timeout is not about to end.
func (n *network) hearsLeader() bool {
	member := n.raft.Load()
	return member != nil && member.State() == raft.Follower && time.Since(member.LastContact()) < electionTimeout*3/4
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
	return ok && n.hearsLeader() && heartbeat.Term == n.raft.Load().CurrentTerm()
}

func (n *network) passToMainLoop(call raft.RPC) {
	select {
	case n.calls <- call:
	case <-n.closed.Done():
	}
}
