package main

import (
	"context"
	"flag"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

var namesrvBinary = flag.String("namesrv", "../bin/namesrv", "the build that BenchmarkFleetWithPeers starts")

// BenchmarkFleetWithPeers has a whole fleet join and then die, first on a server alone and then on
// three peers. It reports a server's processor time for each, and the ratios. The servers are
// processes, because in one process their times could not be told apart.
func BenchmarkFleetWithPeers(b *testing.B) {
	for name, fleet := range map[string]*load.Fleet{
		"300x10000":   load.NewFleet(300, 1, 10_000, 300),
		"3000x100000": load.NewFleet(3000, 1, 100_000, 4),
	} {
		b.Run(name, func(b *testing.B) {
			var alone, withPeers fleetCost
			for b.Loop() {
				alone.measure(b, fleet, 1)
				withPeers.measure(b, fleet, 3)
			}
			rounds := float64(b.N)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(alone.joining.Seconds()/rounds, "join-alone-s")
			b.ReportMetric(withPeers.joining.Seconds()/alone.joining.Seconds(), "join-ratio")
			b.ReportMetric(alone.dying.Seconds()/rounds, "death-alone-s")
			b.ReportMetric(withPeers.dying.Seconds()/alone.dying.Seconds(), "death-ratio")
			b.ReportMetric(alone.gone.Seconds()/rounds, "gone-alone-s")
			b.ReportMetric(withPeers.gone.Seconds()/rounds, "gone-peers-s")
			b.ReportMetric(alone.residentMB/rounds, "alone-MB")
			b.ReportMetric(withPeers.residentMB/rounds, "peers-MB")
		})
	}
}

// fleetCost adds up, over the rounds, the means of a set's servers.
type fleetCost struct {
	joining, dying time.Duration // These are processor times.
	gone           time.Duration // This is how long the dead fleet stayed in any server's routes.
	residentMB     float64
}

func (c *fleetCost) measure(b *testing.B, fleet *load.Fleet, count int) {
	ctx, cancel := context.WithTimeout(b.Context(), 3*time.Minute)
	defer cancel()
	addresses, err := servers.FreeAddresses(ctx, count)
	require.NoError(b, err)
	program := servers.OurProgram(*namesrvBinary)
	if count > 1 {
		program = servers.OurProgram(*namesrvBinary, servers.PeerFlags(addresses)...)
	}
	group, err := servers.StartGroup(ctx, addresses, func(int) *servers.Program { return program })
	require.NoError(b, err, "run make build first")
	defer group.Stop()
	// Peers go on working for a moment after the last change, and that counts.
	processorTime := func() (total time.Duration) {
		load.Sleep(ctx, time.Second)
		for _, p := range group {
			total += load.ProcessorTime(p.PID)
		}
		return total / time.Duration(count)
	}

	idle := processorTime()
	disconnect, err := fleet.Join(ctx, addresses)
	require.NoError(b, err)
	joined := processorTime()
	for _, p := range group {
		resident, err := p.ResidentMB(ctx)
		require.NoError(b, err)
		c.residentMB += resident / float64(count)
	}

	died := time.Now()
	disconnect()
	var waiting errgroup.Group
	for _, p := range group {
		waiting.Go(func() error { return fleet.AwaitGone(ctx, p.Addr) })
	}
	require.NoError(b, waiting.Wait())
	c.gone += time.Since(died)
	c.joining += joined - idle
	c.dying += processorTime() - joined
}
