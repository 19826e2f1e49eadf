//go:build soak

package main

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"net"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
	"github.com/actor-namesrv/namesrv/messages"
	"github.com/actor-namesrv/namesrv/remoting/client"
)

var soakLength = flag.Duration("duration", 5*time.Minute, "how long to soak")

type footprint struct{ heapMB, goroutines, actors int }

// TestSoak keeps a server under lookups, registrations, watches and bad frames, and checks that it does not grow.
func TestSoak(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent(), goleak.IgnoreAnyFunction("runtime.runCleanups"))
	settings := messages.DefaultSettings()
	settings.KVConfigPath = filepath.Join(t.TempDir(), "kv.json")
	settings.ServerChannelMaxIdleTimeSeconds = 0
	require.NoError(t, servers.WithEmbedded(t.Context(), settings, load.DefaultTopics, func(e servers.Embedded) error {
		soak(t, e)
		return nil
	}))
}

func soak(t *testing.T, e servers.Embedded) {
	const phases = 5
	ns := e.NameServer
	fleetSize := len(ns.View().Brokers())
	var first footprint
	for phase := range phases {
		soakOnce(t, e, uint64(phase), *soakLength/phases)
		require.Eventually(t, func() bool {
			stats := ns.Stats()
			return len(ns.View().Brokers()) == fleetSize && stats.Channels == fleetSize && stats.Watches == 0
		}, time.Minute, 10*time.Millisecond, "churned brokers or watches linger")
		time.Sleep(3 * time.Second) // Buffers are given back after a quiet second.
		now := measureFootprint(e.System)
		t.Logf("after phase %d: %+v, removals %v", phase+1, now, ns.Stats().Departures)
		if phase == 0 {
			first = now
		}
		const routeCacheMB = 20
		require.LessOrEqual(t, now.heapMB, first.heapMB+routeCacheMB)
		require.LessOrEqual(t, now.goroutines, first.goroutines+2) // A timer may be firing.
		require.Equal(t, first.actors, now.actors)
	}
	for name, restarts := range ns.Stats().Restarts {
		require.Zero(t, restarts, name)
	}
}

func measureFootprint(system *actor.ActorSystem) footprint {
	runtime.GC()
	runtime.GC() // Only the second collection empties a sync.Pool.
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	f := footprint{heapMB: int(memory.HeapAlloc >> 20), goroutines: runtime.NumGoroutine()}
	for _, bucket := range system.ProcessRegistry.LocalPIDs.LocalPIDs {
		f.actors += bucket.Count()
	}
	return f
}

func soakOnce(t *testing.T, e servers.Embedded, seed uint64, length time.Duration) {
	t.Helper()
	work, ctx := errgroup.WithContext(t.Context())
	every := func(perSecond int, step func(*rand.Rand) error) {
		random := rand.New(rand.NewPCG(seed, uint64(perSecond)))
		work.Go(func() error { return load.Pace(ctx, perSecond, length, func(int) error { return step(random) }) })
	}
	work.Go(func() error {
		shape := load.Shape{Connections: 1, ReadsPerSecond: 2000, WritesPerSecond: 50, Length: length / 2}
		_, err := e.Run(ctx, "paced", shape)
		return err
	})
	every(50, func(random *rand.Rand) error { return churn(ctx, e.Addr, random) })
	every(100, func(random *rand.Rand) error { return sendBadFrame(ctx, e.Addr, random) })
	every(5, func(*rand.Rand) error {
		for _, err := range e.NameServer.Watch(ctx, &messages.Watch{Subject: messages.SubjectTopics}) {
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
	b := &messages.RegisterBroker{
		Cluster: "churn", Group: load.GroupName(n), Addr: load.BrokerAddr(n%1000, 200),
		Timeout: time.Duration(1+random.IntN(9)) * time.Millisecond,
	}
	for i := range 50 {
		b.Topics = append(b.Topics, messages.TopicConfig{Name: load.TopicName(1e6 + n + i)})
	}
	putErr := c.PutKV(ctx, "soak", load.GroupName(n%10), b.Group)
	_, err = c.RegisterBroker(ctx, b)
	if random.IntN(3) == 0 {
		unregistration := &messages.UnregisterBroker{Cluster: b.Cluster, Addr: b.Addr}
		return errors.Join(putErr, err, c.UnregisterBroker(ctx, unregistration))
	}
	load.Sleep(ctx, time.Duration(random.IntN(10))*time.Millisecond)
	return errors.Join(putErr, err)
}

// sendBadFrame sends a request with one wrong byte, and sometimes without its last.
func sendBadFrame(ctx context.Context, addr string, random *rand.Rand) error {
	c, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return err
	}
	defer c.Close()
	data := load.LookupFrame(1, 0)
	if random.IntN(2) == 0 {
		data = load.RegistrationFrame(999, 0, 0, make([]int, 100))
	}
	data[random.IntN(min(len(data), 300))] = byte(random.Uint32())
	_, _ = c.Write(data[:len(data)-random.IntN(2)]) // The server may hang up first.
	return nil
}
