package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/persistence"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

const (
	lookupsInFlight = 64
	copyTimeout     = time.Minute // For one namespace.
)

// readOnce fills a cold server from a peer that cannot be watched, with requests
// that change nothing there.
func (p *peer) readOnce(ctx context.Context) error {
	if !p.mayInherit() {
		return nil
	}
	if p.set.replica.IsWarm() {
		p.copyKV(ctx, nil)
		return p.self.Do(ctx, &routesRead{})
	}
	c, err := p.connect(client.DefaultTimeout) // The last one may have a question that will never be answered.
	if err != nil {
		return err
	}
	defer c.Close()
	snapshot, topics, err := readRoutes(ctx, c)
	if err != nil {
		return fmt.Errorf("cannot read its routes: %w", err)
	}
	snapshot.Inherit = true
	if err := errors.Join(p.set.replica.Hear(ctx, p.addr, snapshot), p.set.replica.Lose(ctx, p.addr)); err != nil {
		return err
	}
	p.log.Info("read the routes of a peer that cannot be followed", zap.Int("topics", topics))
	err = p.self.Do(ctx, &routesRead{isWarm: topics > 0})
	p.copyKV(ctx, nil)
	p.tried(topics > 0, time.Time{})
	return err
}

func readRoutes(ctx context.Context, c *client.Client) (snapshot routing.PeerSnapshot, topics int, err error) {
	clusters, err := c.GetClusters(ctx)
	if err != nil {
		return snapshot, 0, err
	}
	var m routing.Mirror
	for _, g := range clusters.Groups {
		_ = m.AddGroup(g, time.Now()) // Java's tables can have an address twice; that group waits for its brokers.
	}
	list, err := c.ListTopics(ctx, messages.AllTopics, "")
	if err != nil {
		return snapshot, 0, err
	}
	type found struct {
		topic string
		route *messages.Route
	}
	routes := make(chan found)
	lookups, ctx := errgroup.WithContext(ctx)
	lookups.SetLimit(lookupsInFlight)
	go func() {
		defer close(routes)
		for _, topic := range list.Topics {
			lookups.Go(func() error {
				route, err := c.GetRoute(ctx, topic)
				if err == nil {
					routes <- found{topic, route}
				} else if !errors.Is(err, messages.ErrNoTopic) { // It may have gone since it was listed.
					return err
				}
				return nil
			})
		}
		err = lookups.Wait()
	}()
	for f := range routes {
		m.AddRoute(f.topic, f.route)
	}
	return m.PeerSnapshot(), len(list.Topics), err
}

// copyKV gives a server that has no KV a peer's. The links take turns, so that one copy
// is enough.
func (p *peer) copyKV(ctx context.Context, group *messages.RaftStatus) {
	if p.set.copying.Acquire(ctx, 1) != nil {
		return
	}
	defer p.set.copying.Release(1)
	if own, membership := p.set.replica.KV.Views.Load().Stored(); len(own) > 0 || membership.Applied > 0 {
		return
	}
	c, err := p.connect(copyTimeout)
	if err != nil {
		return // The link has made the same connection.
	}
	defer c.Close()
	kv, err := readKV(ctx, c)
	if err == nil {
		err = p.set.replica.KV.Copy(ctx, kv, cmp.Or(group, &messages.RaftStatus{}).Group)
	}
	if err != nil && ctx.Err() == nil {
		p.log.Warn("cannot copy a peer's KV", zap.Error(err))
	}
}

func readKV(ctx context.Context, c *client.Client) (persistence.KV, error) {
	listing, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	names, err := c.ListNamespaces(listing)
	if errors.Is(err, messages.ErrUnsupported) || errors.Is(err, context.DeadlineExceeded) { // Java's server.
		names, err = []string{messages.OrderNamespace}, nil
	}
	if err != nil {
		return nil, err
	}
	return persistence.FetchKV(ctx, c.API, names)
}
