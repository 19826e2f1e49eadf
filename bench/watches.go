package main

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

const (
	subscribers = 1000

	bareName      = "bare protoactor"
	sparingName   = oursName + ", with an ack for every 16th event"
	bareAckedName = bareName + ", with acks"
)

var (
	watchP50     = metric{"Watch", "p50", "p50-ns"}
	watchP99     = metric{"Watch", "p99", "p99-ns"}
	watchMetrics = []metric{watchP50, watchP99}
)

// fanOut is one way to bring a change to all subscribers.
type fanOut struct {
	name   string
	change func(i int) error
	*arrivals
}

// measureWatches times each change from before it is sent until each subscriber has it.
// The ways take turns at each change, since a garbage collection decides the tail.
func (r *run) measureWatches(ctx context.Context) error {
	return r.withEmbedded(ctx, func(system *actor.ActorSystem, ns *actors.NameServer, l *loaded) error {
		ways := []fanOut{
			watchers(ctx, system.Root, ns, l.fleet, 1), watchers(ctx, system.Root, ns, l.fleet, 16),
			bareFanOut(system.Root, bareName, 0), bareFanOut(system.Root, bareAckedName, 1),
		}
		for _, way := range ways {
			defer way.stop(system.Root)
		}
		err := errors.Join(ways[0].await(time.Now(), newLatencies()), ways[1].await(time.Now(), newLatencies())) // Each watch starts with the state.
		for round := 0; round < r.rounds && err == nil; round++ {
			waits := []latencies{newLatencies(), newLatencies(), newLatencies(), newLatencies()}
			err = pace(ctx, 100, max(8*r.length, time.Second), func(i int) error {
				way, sent := ways[i%len(ways)], time.Now()
				if err := way.change(round*maxRequests/1000 + i); err != nil {
					return err
				}
				return way.await(sent, waits[i%len(ways)])
			})
			for i, way := range ways {
				r.results.add(watchP50, way.name, waits[i].nanos(50))
				r.results.add(watchP99, way.name, waits[i].nanos(99))
			}
		}
		return err
	})
}

// watchers follow a topic of their own.
func watchers(ctx context.Context, root *actor.RootContext, ns *actors.NameServer, f *fleet, ackEvery int) fanOut {
	name, topic, group := oursName, topicName(ackEvery), groupName(f.groupsOf[ackEvery][0])
	if ackEvery > 1 {
		name = sparingName
	}
	change := func(i int) error {
		return ns.RegisterTopic(ctx, topic, messages.Queue{Group: group, WriteQueues: int32(i)})
	}
	return fanOut{name, change, subscribe(root, ackEvery, func(ctx actor.Context) {
		ctx.Request(ns.PID(), &messages.Watch{Subject: messages.SubjectTopics, Topics: []string{topic}})
	})}
}

// bareFanOut is an actor that only passes one message on to a list.
func bareFanOut(root *actor.RootContext, name string, ackEvery int) fanOut {
	a := subscribe(root, ackEvery, func(actor.Context) {})
	receivers := a.pids
	publisher := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if event, ok := ctx.Message().(*messages.Event); ok {
			for _, pid := range receivers {
				ctx.Request(pid, event)
			}
		}
	}))
	a.pids = append(a.pids, publisher)
	return fanOut{name, func(int) error {
		root.Send(publisher, &messages.Event{})
		return nil
	}, a}
}

// arrivals has a place for each subscriber: they would contend for a channel.
type arrivals struct {
	pids     []*actor.PID
	times    [subscribers]time.Time
	count    atomic.Int64
	complete chan struct{}
}

// subscribe takes an ackEvery of zero for no acks. Subscribers do not ack in step.
func subscribe(root *actor.RootContext, ackEvery int, start func(actor.Context)) *arrivals {
	a := &arrivals{complete: make(chan struct{}, 1)}
	for i := range subscribers {
		seen := i
		a.pids = append(a.pids, root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch message := ctx.Message().(type) {
			case *actor.Started:
				start(ctx)
			case *messages.Event:
				if a.times[i] = time.Now(); a.count.Add(1)%subscribers == 0 {
					a.complete <- struct{}{}
				}
				if seen++; ackEvery > 0 && seen%ackEvery == 0 {
					ctx.Respond(message.Ack())
				}
			}
		})))
	}
	return a
}

func (a *arrivals) await(since time.Time, waits latencies) error {
	select {
	case <-a.complete:
	case <-time.After(time.Minute):
		return errors.New("a subscriber got no event")
	}
	for _, arrived := range a.times {
		waits.record(arrived.Sub(since))
	}
	return nil
}

func (a *arrivals) stop(root *actor.RootContext) {
	for _, pid := range a.pids {
		root.Stop(pid)
	}
}
