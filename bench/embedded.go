package main

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
)

const subscribers = 1000

// withEmbedded runs our server in this process, with the standard fleet.
func (r *report) withEmbedded(ctx context.Context, run func(*actor.ActorSystem, *actors.NameServer, *loaded) error) error {
	system := silentSystem()
	defer system.Shutdown()
	ns, err := actors.Spawn(system.Root, actors.Config{})
	if err != nil {
		return err
	}
	defer func() { _ = ns.Stop(ctx) }()
	listener, err := listen(ctx, "127.0.0.1:0")
	if err != nil {
		return err
	}
	server, err := remoting.Serve(listener, ns, nil)
	if err != nil {
		return err
	}
	defer server.Close()
	l, err := load(ctx, server.Addr().String(), standardFleet(r.topics), false)
	defer l.close()
	if err != nil {
		return err
	}
	return run(system, ns, l)
}

// measureAllocations counts the load generator's and the connections' too.
func (r *report) measureAllocations(ctx context.Context) error {
	return r.withEmbedded(ctx, func(_ *actor.ActorSystem, _ *actors.NameServer, l *loaded) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		rate, err := l.lookupRate(ctx, 8, 64, r.length)
		runtime.ReadMemStats(&after)
		r.results.add(allocations, oursName, float64(after.Mallocs-before.Mallocs)/(rate*r.length.Seconds()))
		return err
	})
}

// measureWatches times each change from before it is sent until each
// subscriber has it.
func (r *report) measureWatches(ctx context.Context) error {
	return r.withEmbedded(ctx, func(system *actor.ActorSystem, ns *actors.NameServer, l *loaded) error {
		a := &arrivals{complete: make(chan struct{}, 1)}
		for i := range subscribers {
			defer system.Root.Stop(system.Root.Spawn(subscriber(ns, func() { a.note(i) })))
		}
		latencies := newHistogram()
		awaitAll := func(since time.Time) error {
			select {
			case <-a.complete:
			case <-time.After(time.Minute):
				return errors.New("a subscriber got no event")
			}
			for _, arrived := range a.times {
				record(latencies, arrived.Sub(since))
			}
			return nil
		}
		if err := awaitAll(time.Now()); err != nil {
			return err
		}
		latencies.Reset()
		err := pace(ctx, 100, 2*r.length, func(i int) error {
			sent := time.Now()
			queue := messages.Queue{Group: groupName(l.changingGroup()), WriteQueues: int32(i)}
			return errors.Join(ns.RegisterTopic(ctx, topicName(changingTopic), queue), awaitAll(sent))
		})
		r.results.add(watchP99, oursName, p99Millis(latencies))
		return err
	})
}

// arrivals has a place for each subscriber: they would contend for a channel.
type arrivals struct {
	times    [subscribers]time.Time
	count    atomic.Int64
	complete chan struct{}
}

func (a *arrivals) note(subscriber int) {
	a.times[subscriber] = time.Now()
	if a.count.Add(1)%subscribers == 0 {
		a.complete <- struct{}{}
	}
}

func subscriber(ns *actors.NameServer, arrived func()) *actor.Props {
	return actor.PropsFromFunc(func(ctx actor.Context) {
		switch message := ctx.Message().(type) {
		case *actor.Started:
			ctx.Request(ns.PID(), &messages.Watch{Subject: messages.SubjectTopics, Topics: []string{topicName(changingTopic)}})
		case *messages.Event:
			arrived()
			ctx.Respond(message.Ack())
		}
	})
}
