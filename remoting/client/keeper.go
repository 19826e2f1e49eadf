package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/internal/resume"
)

const (
	shortestHeartbeat = 10 * time.Millisecond
	longestHeartbeat  = 5 * time.Second

	// A heartbeat does not show every loss: Java's server goes on renewing a broker
	// whose id another has taken. RocketMQ's brokers also register every 30 s.
	heartbeatsPerRegistration = 6
)

var errNotKept = errors.New("the server did not keep the broker, as when another holds its id with a greater state version")

// keeper keeps a broker registered with one server.
type keeper struct {
	addr    string
	client  *Client
	broker  *atomic.Pointer[messages.RegisterBroker] // The Registration's.
	updated chan struct{}
	outcome atomic.Pointer[outcome] // Only run replaces it.

	accepted *messages.RegisterBroker // The latest that the server took.
}

// outcome is the immutable result of a keeper's latest attempt.
type outcome struct {
	broker   *messages.RegisterBroker // Nil before the first attempt.
	err      error
	replaced chan struct{}
}

// covers reports whether the attempt was at broker, or at a later one.
func (o *outcome) covers(broker *messages.RegisterBroker) bool {
	return o.broker != nil && o.broker.Version.Counter >= broker.Version.Counter
}

func newKeeper(addr string, config Config, broker *atomic.Pointer[messages.RegisterBroker]) (*keeper, error) {
	c, err := New(addr, config)
	if err != nil {
		return nil, err
	}
	k := &keeper{addr: addr, client: c, broker: broker, updated: make(chan struct{}, 1)}
	k.outcome.Store(&outcome{replaced: make(chan struct{})})
	return k, nil
}

// wake tells run that the broker has changed, without waiting for it.
func (k *keeper) wake() {
	select {
	case k.updated <- struct{}{}:
	default:
	}
}

func (k *keeper) run(ctx context.Context) {
	var backoff resume.Backoff
	for ctx.Err() == nil {
		broker := k.broker.Load()
		if err := k.hold(ctx, broker); err != nil {
			k.report(broker, err)
			select {
			case <-backoff.Next():
			case <-k.updated:
			case <-ctx.Done():
			}
		}
	}
}

// hold registers the broker and sends heartbeats. It returns nil when another
// registration is due.
func (k *keeper) hold(ctx context.Context, broker *messages.RegisterBroker) error {
	// The client reconnects unasked, but the server ties a broker to the connection
	// that registered it. Taken first, this link has ended if any request used another.
	l, err := k.client.currentLink(ctx)
	if err != nil {
		return err
	}
	if err := k.offer(ctx, broker); err != nil {
		return err
	}

	heartbeats := time.Tick(heartbeatInterval(k.accepted))
	for range heartbeatsPerRegistration {
		select {
		case <-heartbeats:
			if status, err := k.heartbeat(ctx, k.accepted); err != nil || status.Changed {
				return err
			}
		case <-k.updated:
			return nil
		case <-l.ctx.Done():
			return fmt.Errorf("%w: %s: %w", ErrUnavailable, k.addr, context.Cause(l.ctx))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// offer returns nil once the server has k.accepted: this broker or, since a refused
// update must not cost a broker its place, the last one that it took.
func (k *keeper) offer(ctx context.Context, broker *messages.RegisterBroker) error {
	err := k.register(ctx, broker)
	if err == nil {
		k.accepted = broker
		k.report(broker, nil)
		return nil
	}
	if _, isRefusal := errors.AsType[*messages.Error](err); !isRefusal || k.accepted == nil {
		return err
	}
	k.report(broker, err)
	if k.register(ctx, k.accepted) != nil {
		return err
	}
	return nil
}

func (k *keeper) register(ctx context.Context, broker *messages.RegisterBroker) error {
	send := k.client.RegisterBroker
	if len(broker.Topics) == 1 {
		send = k.registerOneTopic
	}
	if _, err := send(ctx, broker); err != nil {
		return err
	}
	// A server also answers with success when it turns a stale master away.
	status, err := k.heartbeat(ctx, broker)
	if err == nil && status.Stored == nil {
		return errNotKept
	}
	return err
}

// registerOneTopic avoids the form of an incremental update, which a server takes
// only from a broker that it knows. Ours counts a topic that is listed twice as a
// full list. Java's does not, so it first gets the broker without the topic.
func (k *keeper) registerOneTopic(ctx context.Context, broker *messages.RegisterBroker) (*messages.Registered, error) {
	full, bare := *broker, *broker
	full.Topics = slices.Repeat(broker.Topics, 2)
	if reply, err := k.client.RegisterBroker(ctx, &full); !errors.Is(err, messages.ErrFailed) {
		return reply, err
	}
	bare.Topics, bare.Mappings = nil, nil
	bare.Version.Counter-- // With the same version, the second step would leave the group's old queues as they are.
	if _, err := k.client.RegisterBroker(ctx, &bare); err != nil {
		return nil, err
	}
	return k.client.RegisterBroker(ctx, &full)
}

func (k *keeper) heartbeat(ctx context.Context, b *messages.RegisterBroker) (*messages.VersionStatus, error) {
	return k.client.QueryDataVersion(ctx, &messages.QueryDataVersion{Cluster: b.Cluster, Group: b.Group, Addr: b.Addr, Version: b.Version})
}

func (k *keeper) unregister() {
	ctx, cancel := context.WithTimeout(context.Background(), k.client.config.Timeout)
	defer cancel()
	b := k.broker.Load()
	// If this fails, hanging up has the same effect.
	_ = k.client.UnregisterBroker(ctx, &messages.UnregisterBroker{Cluster: b.Cluster, Group: b.Group, ID: b.ID, Addr: b.Addr})
}

func (k *keeper) report(broker *messages.RegisterBroker, err error) {
	if err != nil && !errors.Is(err, ErrUnavailable) { // That one names the server already.
		err = fmt.Errorf("%s: %w", k.addr, err)
	}
	close(k.outcome.Swap(&outcome{broker: broker, err: err, replaced: make(chan struct{})}).replaced)
}

func heartbeatInterval(broker *messages.RegisterBroker) time.Duration {
	return min(max(cmp.Or(broker.Timeout, messages.DefaultBrokerTimeout)/3, shortestHeartbeat), longestHeartbeat)
}
