package controller

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/actor-namesrv/namesrv/actors/internal/election"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	// A frozen node delays a failover by this much, until its link is found dead.
	askTimeout = 150 * time.Millisecond
	// startTime is how long brokers may take to find a node that has started.
	startTime = 10 * time.Second
)

func (c *Controller) heard(view *election.View, group string) *messages.Heard {
	return &messages.Heard{
		Node: c.layout.Self.ID, Brokers: view.Heard(group, time.Now()),
		IsUnsure: time.Since(c.startedAt) < startTime || c.channels.Recovering(),
	}
}

// askWhomOthersHear returns the replies of the nodes that answer in time. group may be "" for all groups.
func (c *Controller) askWhomOthersHear(ctx context.Context, group string) []*messages.Heard {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	hooks, replies := c.hooks.Load(), make([]*messages.Heard, len(c.layout.Nodes))
	var asking sync.WaitGroup
	for i, node := range c.layout.Nodes {
		if hooks != nil && node != c.layout.Self {
			asking.Go(func() {
				reply, _ := hooks.Ask(ctx, node, &messages.ListHeard{Group: group})
				replies[i], _ = reply.(*messages.Heard) // It is nil after an error.
			})
		}
	}
	asking.Wait()
	return slices.DeleteFunc(replies, func(reply *messages.Heard) bool { return reply == nil })
}

// AskLeader passes a request to the leader, if that is another node.
func (c *Controller) AskLeader(ctx context.Context, request messages.Request) (messages.Reply, error) {
	hooks, leader := c.hooks.Load(), c.brief(c.view.Load()).Leader
	if hooks == nil || leader.ID == "" || leader == c.layout.Self {
		return nil, messages.ErrNotLeader.With("the controller has no leader")
	}
	return hooks.Ask(ctx, leader, request)
}
