package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/actor-namesrv/namesrv/messages"
)

var errNilBroker = errors.New("the broker is nil")

// Registration keeps one broker registered with every server of a list, and is
// safe for concurrent use.
//
// Each server has its own connection, so one that is down or slow holds up no
// other. It gets a heartbeat every third of the broker's Timeout, or every 5 s
// if that is sooner. The broker registers again on a new connection, when a
// heartbeat finds it forgotten or out of date, and after every sixth heartbeat.
// Whatever fails is tried again, every 2 s at the longest.
type Registration struct {
	broker  atomic.Pointer[messages.RegisterBroker] // Immutable. Each has a greater counter than the last.
	keepers []*keeper

	stopped    context.Context
	stop       context.CancelCauseFunc
	goroutines sync.WaitGroup
}

// Register registers a copy of broker, which may have any number of topics, with
// every server of a list such as "a:9876;b:9876", and keeps it registered until
// [Registration.Close]. A Version without a Timestamp gets the time now.
//
// It waits until each server has answered or failed once, or ctx ends; ctx has no
// effect after that. It fails only if no server has taken the broker by then, and
// in that case leaves nothing running. [Registration.Err] tells of the others.
func Register(ctx context.Context, list string, config Config, broker *messages.RegisterBroker) (*Registration, error) {
	addresses, err := SplitAddresses(list)
	if err != nil {
		return nil, err
	}
	if broker == nil {
		return nil, errNilBroker
	}
	first := cloneBroker(broker)
	// A server that still has the broker's last run takes changes only with a new version.
	first.Version.Timestamp = cmp.Or(first.Version.Timestamp, time.Now().UnixMilli())
	r := &Registration{}
	r.broker.Store(first)
	r.stopped, r.stop = context.WithCancelCause(context.Background())
	for _, addr := range addresses {
		k, err := newKeeper(addr, config, &r.broker)
		if err != nil {
			r.end(err)
			return nil, err
		}
		r.keepers = append(r.keepers, k)
		r.goroutines.Go(func() {
			defer k.client.Close()
			k.run(r.stopped)
			// A Register that failed has no time left, and relies on hanging up.
			if errors.Is(context.Cause(r.stopped), ErrClosed) {
				k.unregister()
			}
		})
	}
	if err := r.await(ctx, first); err != nil {
		r.end(err)
		return nil, err
	}
	return r, nil
}

// Update replaces the broker with a copy of this one, whose Cluster, Group and
// Addr must be the same. Unless its Version.Counter is above the one in use, the
// copy gets the next, so that servers take the change.
//
// It waits and fails as [Register] does, but the new broker stays in force and is
// tried again even if no server has taken it. A server that refuses it keeps the
// last one that it took.
//
// A server keeps a topic that the broker no longer lists, unless it has the
// setting deleteTopicWithBrokerRegistration. To drop one, send
// [messages.DeleteTopic] to each server after the Update.
func (r *Registration) Update(ctx context.Context, broker *messages.RegisterBroker) error {
	if r.stopped.Err() != nil {
		return ErrClosed
	}
	if broker == nil {
		return errNilBroker
	}
	next := cloneBroker(broker)
	for {
		last := r.broker.Load()
		if next.Cluster != last.Cluster || next.Group != last.Group || next.Addr != last.Addr {
			return errors.New("an update cannot change a broker's cluster, group or address")
		}
		next.Version.Timestamp = cmp.Or(next.Version.Timestamp, last.Version.Timestamp)
		next.Version.Counter = max(next.Version.Counter, last.Version.Counter+1)
		if r.broker.CompareAndSwap(last, next) {
			break
		}
	}
	for _, k := range r.keepers {
		k.wake()
	}
	return r.await(ctx, next)
}

// Err returns nil if every server, when last heard from, had the broker with its
// latest update. Otherwise it joins an error for each server that lacks it, which
// names the server and wraps its refusal, if any, or [ErrUnavailable] if it has not
// answered. After [Registration.Close] it returns [ErrClosed].
func (r *Registration) Err() error {
	if r.stopped.Err() != nil {
		return ErrClosed
	}
	return errors.Join(r.failures(r.broker.Load())...)
}

// Close unregisters the broker from every server, and closes the connections. It
// takes about [Config.Timeout] at most, and may be called again. A server that
// misses the request drops the broker with its connection, or at its timeout.
func (r *Registration) Close() { r.end(ErrClosed) }

func (r *Registration) end(cause error) {
	r.stop(cause)
	r.goroutines.Wait()
}

// await waits for each server's first attempt at broker, or at a later one.
func (r *Registration) await(ctx context.Context, broker *messages.RegisterBroker) error {
	for _, k := range r.keepers {
		for last := k.outcome.Load(); !last.covers(broker) && ctx.Err() == nil; last = k.outcome.Load() {
			select {
			case <-last.replaced:
			case <-ctx.Done():
			case <-r.stopped.Done():
				return ErrClosed
			}
		}
	}
	if failures := r.failures(broker); len(failures) == len(r.keepers) {
		return fmt.Errorf("no name server took the broker %s: %w", broker.Addr, errors.Join(append(failures, ctx.Err())...))
	}
	return nil
}

func (r *Registration) failures(broker *messages.RegisterBroker) (failures []error) {
	for _, k := range r.keepers {
		switch last := k.outcome.Load(); {
		case last.err != nil:
			failures = append(failures, last.err)
		case !last.covers(broker):
			failures = append(failures, fmt.Errorf("%w: %s: still waiting", ErrUnavailable, k.addr))
		}
	}
	return failures
}

func cloneBroker(broker *messages.RegisterBroker) *messages.RegisterBroker {
	b := *broker
	b.Topics, b.Mappings, b.FilterServers = slices.Clone(b.Topics), slices.Clone(b.Mappings), slices.Clone(b.FilterServers)
	for i := range b.Mappings {
		b.Mappings[i].Queues = slices.Clone(b.Mappings[i].Queues)
	}
	return &b
}
