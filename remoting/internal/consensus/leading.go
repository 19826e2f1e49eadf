package consensus

import (
	"context"
	"slices"
	"time"

	"github.com/hashicorp/raft"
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

// checkLeader makes a follower stand as soon as its leader has timed out. By itself
// Raft looks only every one to two timeouts, and each of a majority must have looked.
func (g *Group) checkLeader(s survey) {
	const turn = 100 * time.Millisecond // The members stand one by one, or they would split the vote.
	ahead := slices.DeleteFunc(slices.Clone(s.members), func(m raft.Server) bool {
		return string(m.ID) >= s.self || string(m.ID) == s.leader
	})
	isItsTurn := time.Since(g.raft.LastContact()) >= electionTimeout+time.Duration(len(ahead))*turn
	if g.raft.State() != raft.Follower || !s.isVoter(s.self) || !isItsTurn {
		return
	}
	c := g.raft.ReloadableConfig()
	// Raft looks at once when its timeout gets shorter.
	for _, c.HeartbeatTimeout = range []time.Duration{electionTimeout + 1, electionTimeout} {
		c.ElectionTimeout = c.HeartbeatTimeout
		_ = g.raft.ReloadConfig(c) // Both are valid.
	}
}
