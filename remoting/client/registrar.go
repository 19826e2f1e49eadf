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

var errNotKept = errors.New(
	"the server did not keep the broker, as when another holds its id with a greater state version")

// errJavaWantsAllTopics is how Java's server refuses a single topic from a broker that it does not know. It has
// these words for nothing else.
var errJavaWantsAllTopics = messages.ErrFailed.With("register broker failed")

// registrar keeps a broker registered with one server.
type registrar struct {
	addr    string
	client  *Client
	broker  *atomic.Pointer[messages.RegisterBroker] // It is shared with the Registration, which replaces it.
	updated chan struct{}
	outcome atomic.Pointer[outcome] // Only run replaces it.

	// Only run's goroutine uses the rest.
	accepted   *messages.RegisterBroker // The latest broker that the server took.
	acceptedOn *connection
	givesWayTo *rival // It is nil unless the broker stays out for another's sake.
	warning    error  // It tells of a rival from which the broker has taken its id back.
	warnsUntil time.Time
}

// outcome is the immutable result of a registrar's latest attempt.
type outcome struct {
	broker   *messages.RegisterBroker // Nil before the first attempt.
	err      error
	warning  error         // It is a conflict that has not kept the broker from being registered.
	replaced chan struct{} // It is closed when there is a newer outcome.
}

// covers reports whether the attempt was to register this version of the broker, or a later one.
func (o *outcome) covers(broker *messages.RegisterBroker) bool {
	return o.broker != nil && o.broker.Version.Counter >= broker.Version.Counter
}

func newRegistrar(addr string, config Config, broker *atomic.Pointer[messages.RegisterBroker]) (*registrar, error) {
	c, err := New(addr, config)
	if err != nil {
		return nil, err
	}
	r := &registrar{addr: addr, client: c, broker: broker, updated: make(chan struct{}, 1)}
	r.outcome.Store(&outcome{replaced: make(chan struct{})})
	return r, nil
}

// wake tells run that the broker has changed, without waiting for it.
func (r *registrar) wake() {
	select {
	case r.updated <- struct{}{}:
	default:
	}
}

func (r *registrar) run(ctx context.Context) {
	var backoff resume.Backoff
	for ctx.Err() == nil {
		broker := r.broker.Load()
		if err := r.keepRegistered(ctx, broker); err != nil {
			r.report(broker, err)
			select {
			case <-backoff.Next():
			case <-r.updated:
			case <-ctx.Done():
			}
		}
	}
}

// keepRegistered registers the broker and sends heartbeats. It returns nil when another
// registration is due.
func (r *registrar) keepRegistered(ctx context.Context, broker *messages.RegisterBroker) error {
	// The server ties a broker to the connection that registered it, and the client reconnects by itself. So take
	// the connection before registering: if any later request goes over another, this one is seen to have failed.
	conn, err := r.client.connection(ctx)
	if err != nil {
		return err
	}
	if err := r.giveWay(ctx, conn, broker); err != nil {
		return err
	}
	if err := r.registerOrRestore(ctx, broker); err != nil {
		return err
	}
	r.acceptedOn = conn

	heartbeats := time.Tick(heartbeatInterval(r.accepted))
	for range heartbeatsPerRegistration {
		select {
		case <-heartbeats:
			status, err := r.heartbeat(ctx, r.accepted)
			if err != nil || status.Changed {
				return err
			}
		case <-r.updated:
			return nil
		case <-conn.ctx.Done():
			return fmt.Errorf("%w: %s: %w", ErrUnavailable, r.addr, context.Cause(conn.ctx))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// registerOrRestore registers the broker. If the server refuses it, the last accepted one is registered again, so
// that a refused update does not take the broker out of the routes. It returns nil if the server has r.accepted.
func (r *registrar) registerOrRestore(ctx context.Context, broker *messages.RegisterBroker) error {
	err := r.register(ctx, broker)
	if err == nil {
		r.accepted = broker
		r.report(broker, nil)
		return nil
	}
	if _, isRefusal := errors.AsType[*messages.Error](err); !isRefusal || r.accepted == nil {
		return err
	}
	r.report(broker, err)
	if r.register(ctx, r.accepted) != nil {
		return err
	}
	return nil
}

func (r *registrar) register(ctx context.Context, broker *messages.RegisterBroker) error {
	send := r.client.RegisterBroker
	if len(broker.Topics) == 1 {
		send = r.registerOneTopic
	}
	if _, err := send(ctx, broker); err != nil {
		return err
	}
	// A server also answers with success when it turns a stale master away.
	status, err := r.heartbeat(ctx, broker)
	if err != nil || status.Stored != nil {
		return err
	}
	if holder, _ := r.otherHolder(ctx, broker); holder != "" { // Without it, the error only says less.
		return fmt.Errorf("%w: %w", conflict(holder, "holds", broker), errNotKept)
	}
	return errNotKept
}

// registerOneTopic registers a broker that has exactly one topic. A server takes such a list for an incremental
// update, which it accepts only from a broker that it knows. Ours takes it for a full list if the topic is listed
// twice. Java's refuses that too, so it is first sent the broker without the topic.
func (r *registrar) registerOneTopic(
	ctx context.Context, broker *messages.RegisterBroker,
) (*messages.Registered, error) {
	full, bare := *broker, *broker
	full.Topics = slices.Repeat(broker.Topics, 2)
	reply, err := r.client.RegisterBroker(ctx, &full)
	if !errors.Is(err, errJavaWantsAllTopics) {
		return reply, err
	}
	bare.Topics, bare.Mappings = nil, nil
	// If both steps had the same version, the second would leave the group's old queues as they are.
	bare.Version.Counter--
	if _, err := r.client.RegisterBroker(ctx, &bare); err != nil {
		return nil, err
	}
	return r.client.RegisterBroker(ctx, &full)
}

func (r *registrar) heartbeat(ctx context.Context, b *messages.RegisterBroker) (*messages.VersionStatus, error) {
	return r.client.QueryDataVersion(ctx, &messages.QueryDataVersion{
		Cluster: b.Cluster, Group: b.Group, Addr: b.Addr, Version: b.Version,
	})
}

// unregister does nothing if a rival has the broker's place. The request could remove that one, by its address
// or on Java's 4.9 by its id.
func (r *registrar) unregister() {
	if r.accepted == nil || r.givesWayTo != nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), r.client.config.Timeout)
	defer cancel()
	b := r.broker.Load()
	if other, err := r.findRival(ctx, r.client.current.Load(), b); other != nil || err != nil {
		return
	}
	request := &messages.UnregisterBroker{Cluster: b.Cluster, Group: b.Group, ID: b.ID, Addr: b.Addr}
	_ = r.client.UnregisterBroker(ctx, request) // If this fails, hanging up has the same effect.
}

// report publishes the outcome of an attempt, and wakes those who wait for one.
func (r *registrar) report(broker *messages.RegisterBroker, err error) {
	if err != nil && !errors.Is(err, ErrUnavailable) { // That one names the server already.
		err = fmt.Errorf("%s: %w", r.addr, err)
	}
	next := &outcome{broker: broker, err: err, replaced: make(chan struct{})}
	if time.Now().Before(r.warnsUntil) {
		next.warning = fmt.Errorf("%s: %w", r.addr, r.warning)
	}
	close(r.outcome.Swap(next).replaced)
}

func heartbeatInterval(broker *messages.RegisterBroker) time.Duration {
	return min(max(cmp.Or(broker.Timeout, messages.DefaultBrokerTimeout)/3, shortestHeartbeat), longestHeartbeat)
}
