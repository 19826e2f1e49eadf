package consensus

import (
	"context"
)

// FollowLeadership tells lead whenever this member stops or starts being the leader,
// until ctx ends. It starts only once the machine has been given the whole log.
func (g *Group) FollowLeadership(ctx context.Context, lead func(bool)) {
	for {
		select {
		case isLeader := <-g.raft.LeaderCh():
			lead(false) // Raft drops a notice that was not taken in time.
			if isLeader && await(ctx, g.raft.Barrier(0)) == nil {
				lead(true)
			}
		case <-ctx.Done():
			return
		}
	}
}
