package load

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Join has each group's master register with all the servers at once, as a broker does. The brokers
// stay until disconnect is called, or ctx ends.
func (f *Fleet) Join(ctx context.Context, servers []string) (disconnect func(), err error) {
	var conns []*conn
	var body registrationBody
	for group, topics := range f.topicsOf {
		if group == 0 || !slices.Equal(topics, f.topicsOf[group-1]) {
			body = newRegistrationBody(0, topics, changingTopic)
		}
		frame := body.frame(group, 0)
		var senders errgroup.Group
		for _, addr := range servers {
			c, err := dial(ctx, addr, smallBuffer)
			if err != nil {
				return nil, err
			}
			conns = append(conns, c)
			senders.Go(func() error {
				_, err := c.exchange(frame)
				return err
			})
		}
		if err := senders.Wait(); err != nil {
			return nil, err
		}
	}
	return func() { closeAll(conns) }, nil
}

// AwaitGone waits until a server has no route for the first topic of any group. It asks seldom, so
// that the server spends next to nothing on the answers.
func (f *Fleet) AwaitGone(ctx context.Context, server string) error {
	c, err := dial(ctx, server, clusterInfoBuffer)
	if err != nil {
		return err
	}
	defer c.close()
	for _, topics := range f.topicsOf {
		for {
			isGone, err := isUnknownTopic(c.exchange(LookupFrame(topics[0], 0)))
			if err != nil {
				return err
			}
			if isGone {
				break
			}
			Sleep(ctx, 50*time.Millisecond)
		}
	}
	return nil
}
