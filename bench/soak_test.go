//go:build soak

package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/actors"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

var soakLength = flag.Duration("duration", 5*time.Minute, "how long to soak")

type footprint struct{ heapMB, goroutines, actors int }

func TestSoak(t *testing.T) {
	const phases = 5
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("runtime.runCleanups"))
	system, settings := silentSystem(), messages.DefaultSettings()
	settings.KVConfigPath, settings.ServerChannelMaxIdleTimeSeconds = filepath.Join(t.TempDir(), "kv.json"), 0
	ns, err := actors.Spawn(system.Root, actors.Config{Settings: settings})
	require.NoError(t, err)
	defer func() { require.NoError(t, ns.Stop(t.Context())) }()
	listener, err := listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	server, err := remoting.Serve(listener, ns, nil)
	require.NoError(t, err)
	defer server.Close()
	l, err := load(t.Context(), endpoint{addr: server.Addr().String()}, standardFleet(10000))
	defer l.close()
	require.NoError(t, err)

	var first footprint
	for phase := range phases {
		soakOnce(t, ns, l, uint64(phase), *soakLength/phases)
		require.Eventually(t, func() bool {
			stats := ns.Stats()
			return len(ns.View().Brokers()) == len(l.brokers) && stats.Channels == len(l.brokers) && stats.Watches == 0
		}, time.Minute, 10*time.Millisecond, "churned brokers or watches linger")
		time.Sleep(3 * time.Second) // Buffers are given back after a quiet second.
		now := measureFootprint(system)
		t.Logf("after phase %d: %+v, removals %v", phase+1, now, ns.Stats().Departures)
		if phase == 0 {
			first = now
		}
		const routeCacheMB = 20
		require.LessOrEqual(t, now.heapMB, first.heapMB+routeCacheMB)
		require.LessOrEqual(t, now.goroutines, first.goroutines+2) // A timer's may be running.
		require.Equal(t, first.actors, now.actors)
	}
	for name, restarts := range ns.Stats().Restarts {
		require.Zero(t, restarts, name)
	}
}

func measureFootprint(system *actor.ActorSystem) footprint {
	runtime.GC()
	runtime.GC() // The second empties the pools.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f := footprint{heapMB: int(memory.HeapAlloc >> 20), goroutines: runtime.NumGoroutine()}
	for _, bucket := range system.ProcessRegistry.LocalPIDs.LocalPIDs {
		f.actors += bucket.Count()
	}
	return f
}

func soakOnce(t *testing.T, ns *actors.NameServer, l *loaded, seed uint64, length time.Duration) {
	t.Helper()
	work, ctx := errgroup.WithContext(t.Context())
	every := func(perSecond int, step func(*rand.Rand) error) {
		random := rand.New(rand.NewPCG(seed, uint64(perSecond)))
		work.Go(func() error { return pace(ctx, perSecond, length, func(int) error { return step(random) }) })
	}
	work.Go(func() error {
		_, err := l.lookUpDuringRegistrations(ctx, shape{connections: 1, readsPerSecond: 2000, writesPerSecond: 50, length: length / 2})
		return err
	})
	every(50, func(random *rand.Rand) error { return churn(ctx, l.addr, random) })
	every(100, func(random *rand.Rand) error { return sendBadFrame(ctx, l.addr, random) })
	every(5, func(*rand.Rand) error {
		for _, err := range ns.Watch(ctx, &messages.Watch{Subject: messages.SubjectTopics}) {
			return err
		}
		return nil
	})
	require.NoError(t, work.Wait())
}

// churn adds a broker with new names, which unregisters, times out or disconnects.
func churn(ctx context.Context, addr string, random *rand.Rand) error {
	c, err := client.New(addr, client.Config{Timeout: time.Minute})
	if err != nil {
		return err
	}
	defer c.Close()
	n := 1000 + random.IntN(1<<30)
	b := &messages.RegisterBroker{Cluster: "churn", Group: groupName(n), Addr: brokerAddr(n%1000, 200), Timeout: time.Duration(1+random.IntN(9)) * time.Millisecond}
	for i := range 50 {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: topicName(1e6 + n + i)})
	}
	putErr := c.PutKV(ctx, "soak", groupName(n%10), b.Group)
	_, err = c.RegisterBroker(ctx, b)
	if random.IntN(3) == 0 {
		return errors.Join(putErr, err, c.UnregisterBroker(ctx, &messages.UnregisterBroker{Cluster: b.Cluster, Addr: b.Addr}))
	}
	sleep(ctx, time.Duration(random.IntN(10))*time.Millisecond)
	return errors.Join(putErr, err)
}

func sendBadFrame(ctx context.Context, addr string, random *rand.Rand) error {
	c, err := dial(ctx, addr, 16)
	if err != nil {
		return err
	}
	defer c.close()
	data := lookupFrame(1, 0)
	if random.IntN(2) == 0 {
		data = registrationFrame(999, 0, 0, make([]int, 100))
	}
	data[random.IntN(min(len(data), 300))] = byte(random.Uint32())
	_, _ = c.Write(data[:len(data)-random.IntN(2)]) // The server may hang up first.
	return nil
}
