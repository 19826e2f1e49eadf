package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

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
//
// A new registration takes its id from whichever broker holds it, so a dead one is
// replaced at once. If the other is alive, the two have a conflict. The better claim
// is that with the greater StateVersion, and then that with the later Timestamp.
// The broker with the worse one stays out until the id is vacant or it gets another,
// and meanwhile [Registration.Err] is an [ErrConflict] that names the holder. That
// goes for two registrations of one address too. RocketMQ's own brokers never stay
// out, so a better claim takes its id back, and reports that for about a minute.
type Registration struct {
	// An update replaces broker with one that has a greater counter. Nothing changes a broker in place.
	broker     atomic.Pointer[messages.RegisterBroker]
	registrars []*registrar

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
	first.Version.Timestamp = cmp.Or(first.Version.Timestamp, claimTime())
	r := &Registration{}
	r.broker.Store(first)
	r.stopped, r.stop = context.WithCancelCause(context.Background())
	for _, addr := range addresses {
		server, err := newRegistrar(addr, config, &r.broker)
		if err != nil {
			r.end(err)
			return nil, err
		}
		r.registrars = append(r.registrars, server)
		r.goroutines.Go(func() {
			defer server.client.Close()
			server.run(r.stopped)
			// A Register that failed has no time left, and relies on hanging up.
			if errors.Is(context.Cause(r.stopped), ErrClosed) {
				server.unregister()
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
// copy gets the next, so that servers take the change. A Version without a
// Timestamp keeps the one in use, or gets the time now if the ID changes.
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
		next.Version = broker.Version
		last := r.broker.Load()
		if next.Cluster != last.Cluster || next.Group != last.Group || next.Addr != last.Addr {
			return errors.New("an update cannot change a broker's cluster, group or address")
		}
		claimedAt := last.Version.Timestamp
		if next.ID != last.ID {
			claimedAt = claimTime()
		}
		next.Version.Timestamp = cmp.Or(next.Version.Timestamp, claimedAt)
		next.Version.Counter = max(next.Version.Counter, last.Version.Counter+1)
		if r.broker.CompareAndSwap(last, next) {
			break
		}
	}
	for _, server := range r.registrars {
		server.wake()
	}
	return r.await(ctx, next)
}

// Err returns nil if every server, when last heard from, had the broker with its
// latest update. Otherwise it joins an error for each server that lacks it, which
// names the server and wraps its refusal, if any, or [ErrUnavailable] if it has not
// answered. It also tells of an [ErrConflict]. After [Registration.Close] it returns
// [ErrClosed].
func (r *Registration) Err() error {
	if r.stopped.Err() != nil {
		return ErrClosed
	}
	problems := r.failures(r.broker.Load())
	for _, server := range r.registrars {
		problems = append(problems, server.outcome.Load().warning)
	}
	return errors.Join(problems...)
}

// Close unregisters the broker from every server, and closes the connections. It
// takes about [Config.Timeout] at most, and may be called again. A server that
// misses the request drops the broker with its connection, or at its timeout.
func (r *Registration) Close() { r.end(ErrClosed) }

func (r *Registration) end(cause error) {
	r.stop(cause)
	r.goroutines.Wait()
}

// await waits until each server has been sent this version of the broker or a later one, or until ctx ends. It
// fails if no server has taken it.
func (r *Registration) await(ctx context.Context, broker *messages.RegisterBroker) error {
	for _, server := range r.registrars {
		for last := server.outcome.Load(); !last.covers(broker) && ctx.Err() == nil; last = server.outcome.Load() {
			select {
			case <-last.replaced:
			case <-ctx.Done():
			case <-r.stopped.Done():
				return ErrClosed
			}
		}
	}
	failures := r.failures(broker)
	if len(failures) == len(r.registrars) {
		failures = append(failures, ctx.Err())
		return fmt.Errorf("no name server took the broker %s: %w", broker.Addr, errors.Join(failures...))
	}
	return nil
}

func (r *Registration) failures(broker *messages.RegisterBroker) (failures []error) {
	for _, server := range r.registrars {
		last := server.outcome.Load()
		switch {
		case last.err != nil:
			failures = append(failures, last.err)
		case !last.covers(broker):
			failures = append(failures, fmt.Errorf("%w: %s: still waiting", ErrUnavailable, server.addr))
		}
	}
	return failures
}

func cloneBroker(broker *messages.RegisterBroker) *messages.RegisterBroker {
	b := *broker
	b.Topics = slices.Clone(b.Topics)
	b.Mappings = slices.Clone(b.Mappings)
	b.FilterServers = slices.Clone(b.FilterServers)
	for i := range b.Mappings {
		b.Mappings[i].Queues = slices.Clone(b.Mappings[i].Queues)
	}
	return &b
}
