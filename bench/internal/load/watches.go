package load

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
)

const subscribers = 1000

// WatchOutcome has the times from just before a change until each subscriber had it, for four ways to deliver it.
type WatchOutcome struct {
	Watch         Latencies // namesrv's watches, with an ack for every event.
	WatchFewAcks  Latencies // The same, with an ack for every 16th.
	Bare, BareAck Latencies // An actor that only passes a message on, without acks and with them.
}

// TimeWatches delivers changes to 1,000 actors, and returns an outcome for each round. The target
// must be ns. The four ways take turns at every change, because garbage collections decide the tail.
func (t *Target) TimeWatches(
	ctx context.Context, root *actor.RootContext, ns *actors.NameServer, rounds int, length time.Duration,
) (outcomes []WatchOutcome, err error) {
	ways := []*fanOut{
		t.watchers(ctx, root, ns, 1), t.watchers(ctx, root, ns, 16), bareFanOut(root, 0), bareFanOut(root, 1),
	}
	for _, way := range ways {
		defer way.stop(root)
	}
	for _, way := range ways[:2] { // A watch starts with an event that has the current state.
		if err := way.await(time.Now(), newLatencies()); err != nil {
			return nil, err
		}
	}
	for range rounds {
		latencies := []Latencies{newLatencies(), newLatencies(), newLatencies(), newLatencies()}
		err := Pace(ctx, 100, max(8*length, time.Second), func(i int) error {
			way, sent := ways[i%len(ways)], time.Now()
			if err := way.change(); err != nil {
				return err
			}
			return way.await(sent, latencies[i%len(ways)])
		})
		if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, WatchOutcome{latencies[0], latencies[1], latencies[2], latencies[3]})
	}
	return outcomes, nil
}

// fanOut is one way to deliver a change, with its subscribers.
type fanOut struct {
	change func() error
	pids   []*actor.PID

	// Each subscriber has a slot of its own, because they would contend for a channel.
	arrivals   [subscribers]time.Time
	arrived    atomic.Int64
	allArrived chan struct{} // The last subscriber to get an event sends on it.
}

// watchers returns a fanOut whose subscribers watch one topic of the fleet.
func (t *Target) watchers(ctx context.Context, root *actor.RootContext, ns *actors.NameServer, ackEvery int) *fanOut {
	topic := ackEvery // This gives each fan-out a topic of its own.
	name := TopicName(topic)
	f := spawnSubscribers(root, ackEvery, func(ctx actor.Context) {
		ctx.Request(ns.PID(), &messages.Watch{Subject: messages.SubjectTopics, Topics: []string{name}})
	})
	queue := messages.Queue{Group: GroupName(t.groupsOf[topic][0])}
	f.change = func() error {
		queue.WriteQueues++
		return ns.RegisterTopic(ctx, name, queue)
	}
	return f
}

// bareFanOut has an actor that only passes each message on to its subscribers.
func bareFanOut(root *actor.RootContext, ackEvery int) *fanOut {
	f := spawnSubscribers(root, ackEvery, func(actor.Context) {})
	receivers := f.pids
	publisher := root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
		if event, ok := ctx.Message().(*messages.Event); ok {
			for _, pid := range receivers {
				ctx.Request(pid, event)
			}
		}
	}))
	f.pids = append(f.pids, publisher)
	f.change = func() error {
		root.Send(publisher, &messages.Event{})
		return nil
	}
	return f
}

// spawnSubscribers returns a fanOut that lacks only its change. With an ackEvery of zero, they send no acks.
func spawnSubscribers(root *actor.RootContext, ackEvery int, subscribe func(actor.Context)) *fanOut {
	f := &fanOut{allArrived: make(chan struct{}, 1)}
	for i := range subscribers {
		events := i // They count from different numbers, so that they do not all ack the same event.
		f.pids = append(f.pids, root.Spawn(actor.PropsFromFunc(func(ctx actor.Context) {
			switch message := ctx.Message().(type) {
			case *actor.Started:
				subscribe(ctx)
			case *messages.Event:
				f.arrivals[i] = time.Now()
				if f.arrived.Add(1)%subscribers == 0 {
					f.allArrived <- struct{}{}
				}
				events++
				if ackEvery > 0 && events%ackEvery == 0 {
					ctx.Respond(message.Ack())
				}
			}
		})))
	}
	return f
}

// await waits until every subscriber has the event, and records how long each had to wait.
func (f *fanOut) await(sent time.Time, latencies Latencies) error {
	select {
	case <-f.allArrived:
	case <-time.After(time.Minute):
		return errors.New("a subscriber got no event")
	}
	for _, arrival := range f.arrivals {
		latencies.record(arrival.Sub(sent))
	}
	return nil
}

func (f *fanOut) stop(root *actor.RootContext) {
	for _, pid := range f.pids {
		root.Stop(pid)
	}
}
