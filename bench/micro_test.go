package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/stretchr/testify/require"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/actors/routing"
	"github.com/actor-namesrv/namesrv/messages"
)

// store is one way to share the routing tables between goroutines.
type store struct {
	read  func(messages.GetRoute, *messages.Route, func(routing.Stamp) bool) error
	write func(messages.Request) error
}

func newStore(b *testing.B, kind string) store {
	b.Helper()
	if kind == "lock" {
		t := newTwin(messages.DefaultSettings())
		return store{t.Lookup, func(request messages.Request) error {
			err, _ := t.apply(request, 0).(error)
			return err
		}}
	}
	if kind == "mailbox" {
		m := newMailboxOnly(b.Context(), messages.DefaultSettings())
		return store{m.Lookup, func(request messages.Request) error {
			err, _ := m.ask(func() messages.Reply { return m.apply(request, 0) }).(error)
			return err
		}}
	}
	ns, err := actors.Spawn(silentSystem().Root, actors.Config{})
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, ns.Stop(context.Background())) })
	return store{ns.Lookup, func(request messages.Request) error {
		_, err := ns.Ask(context.Background(), request)
		return err
	}}
}

// BenchmarkSharing has no sockets or codec. A write changes one topic's queues.
func BenchmarkSharing(b *testing.B) {
	f := standardFleet(10000)
	names := make([]string, len(f.groupsOf))
	for t := range names {
		names[t] = topicName(t)
	}
	for _, kind := range []string{"lock", "mailbox", "view"} {
		for _, writes := range []int{0, 1, 10, 50} {
			for _, callers := range []int{1, 4, 16, 64} {
				b.Run(fmt.Sprintf("by=%s/writes=%d%%/callers=%d", kind, writes, callers), func(b *testing.B) {
					s := newStore(b, kind)
					for g, topics := range f.topicsOf {
						r := &messages.RegisterBroker{Cluster: "bench", Group: groupName(g), Addr: brokerAddr(g, 0), Timeout: time.Hour}
						for _, t := range topics {
							r.Topics = append(r.Topics, messages.TopicConfig{Name: names[t], ReadQueues: 8, WriteQueues: 8, Perm: 6})
						}
						require.NoError(b, s.write(r))
					}
					runCallers(b, s, f, names, writes, callers)
				})
			}
		}
	}
}

func runCallers(b *testing.B, s store, f *fleet, names []string, writePercent, callers int) {
	b.Helper()
	const timedShare = 16 // Reading the clock costs a good part of a lookup.
	var groups []string
	for g := range f.topicsOf {
		groups = append(groups, groupName(g))
	}
	latencies := make([]*hdrhistogram.Histogram, callers)
	for i := range latencies {
		latencies[i] = newHistogram()
	}
	var failures atomic.Int64
	var running sync.WaitGroup
	b.ResetTimer()
	for caller := range callers {
		running.Go(func() {
			random, route := rand.New(rand.NewPCG(uint64(caller), 7)), &messages.Route{}
			for i := caller; i < b.N; i += callers {
				var err error
				switch t := random.IntN(len(names)); {
				case random.IntN(100) < writePercent:
					err = s.write(&messages.RegisterTopic{Topic: names[t], Queues: []messages.Queue{{Group: groups[f.groupsOf[t][0]], ReadQueues: random.Int32N(64)}}})
				case random.IntN(timedShare) == 0:
					began := time.Now()
					err = s.read(messages.GetRoute{Topic: names[t]}, route, nil)
					record(latencies[caller], time.Since(began))
				default:
					err = s.read(messages.GetRoute{Topic: names[t]}, route, nil)
				}
				if err != nil {
					failures.Add(1)
				}
			}
		})
	}
	running.Wait()
	b.StopTimer()
	require.Zero(b, failures.Load())
	for _, other := range latencies[1:] {
		latencies[0].Merge(other)
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "ops/s")
	b.ReportMetric(float64(latencies[0].ValueAtPercentile(99)), "read-p99-ns")
}
