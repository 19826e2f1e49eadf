package compare

import (
	"context"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

const replicaCount = 3

// replicas are our servers as peers of each other. The first of them is the one under load.
type replicas struct {
	recorder
	program *servers.Program
	group   servers.Group
	target  *load.Target
}

func (r *run) measureReplicas(ctx context.Context) error {
	standard := load.StandardFleet(r.topics)
	err := inRounds("lookups with peers", r.rounds, func(int) error {
		return r.withReplicas(ctx, standard, replicaCount, r.measureReplicaRate)
	})
	if err != nil {
		return err
	}
	if err := r.withReplicas(ctx, standard, 1, r.measureSpread); err != nil {
		return err
	}
	return r.withReplicas(ctx, r.wideFleet(), replicaCount-1, r.measureFill)
}

// withReplicas starts new replicas, registers the fleet with as many of them as are reached, and calls measure.
func (r *run) withReplicas(
	ctx context.Context, fleet *load.Fleet, reached int, measure func(context.Context, replicas) error,
) error {
	addresses, err := servers.FreeAddresses(ctx, replicaCount)
	if err != nil {
		return err
	}
	program := servers.OurProgram(r.binary, servers.PeerFlags(addresses)...)
	group, err := servers.StartGroup(ctx, addresses, func(int) *servers.Program { return program })
	if err != nil {
		return err
	}
	defer group.Stop()
	var targets []*load.Target
	for _, p := range group[:reached] {
		target, err := load.Register(ctx, p.Server, fleet)
		if err != nil {
			return err
		}
		defer target.Close()
		targets = append(targets, target)
	}
	return measure(ctx, replicas{recorder{r.results, report.WithPeers}, program, group, targets[0]})
}

// measureReplicaRate compares a replica with a server that has no peers. The difference is smaller
// than the drift in the machine's speed, so it takes the means of many short turns.
func (r *run) measureReplicaRate(ctx context.Context, set replicas) error {
	const turns = 20
	ours := contender{name: servers.Ours, program: servers.OurProgram(r.binary)}
	alone := r.begin(ctx, ours, r.standardFleet(ours))
	defer alone.end()
	if alone.err != nil {
		return alone.err
	}
	short := r.shape
	short.Length /= 8
	means := map[*load.Target]float64{}
	for turn := range turns {
		for _, target := range rotated([]*load.Target{alone.target, set.target}, turn) {
			o, err := target.Run(ctx, "pipelined", short)
			if err != nil {
				return err
			}
			means[target] += o.Rate() / turns
		}
	}
	alone.record(report.ReplicaRate, means[alone.target])
	set.record(report.ReplicaRate, means[set.target])
	set.record(report.ReplicaShare, 100*means[set.target]/means[alone.target])
	return nil
}

// measureSpread times changes on their way to the peers.
func (r *run) measureSpread(ctx context.Context, set replicas) error {
	var peers []string
	for _, p := range set.group[1:] {
		peers = append(peers, p.Addr)
	}
	// The peers may still be copying the fleet, so the first changes do not count.
	if _, err := set.target.TimeSpread(ctx, peers, 0); err != nil {
		return err
	}
	return inRounds("changes among peers", r.rounds, func(int) error {
		times, err := set.target.TimeSpread(ctx, peers, r.shape.Length)
		if err != nil {
			return err
		}
		var samples report.Samples
		for _, took := range times {
			samples = append(samples, millis(took))
		}
		set.record(report.SpreadMedian, samples.Median())
		set.record(report.SpreadLongest, samples.Highest())
		return nil
	})
}

// measureFill replaces the last replica with an empty one, whose very first route must be right.
func (r *run) measureFill(ctx context.Context, set replicas) error {
	const last = replicaCount - 1
	return inRounds("filling from peers", r.rounds, func(int) error {
		set.group[last].Stop()
		load.Sleep(ctx, r.shape.Length)
		began := time.Now()
		p, err := set.program.StartAt(ctx, set.group[last].Addr)
		if err != nil {
			return err
		}
		set.group[last] = p
		if err := set.target.CheckPeer(ctx, p.Addr); err != nil {
			return err
		}
		set.record(report.FillTime, millis(time.Since(began)))
		return nil
	})
}
