package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

var (
	pipelined = workload{"Pipelined", "Pipelined lookups", "An operation is a lookup. Each connection sends a batch, and reads all its replies."}
	single    = workload{"Single", "Lookups sent alone", "An operation is a lookup, sent as real clients send them."}
	unchanged = workload{"Unchanged", "Registrations that change nothing", "An operation is one broker's registration of a quarter of the topics. Only its time stamp is new."}
	changed   = workload{"Changed", "Registrations with one topic changed", "The same, with another version and one topic's queues changed each time."}
	paced     = workload{"Paced", "Lookups during registrations", "Readers and the writer keep their own pace, and both count as operations."}

	startTime   = metric{"Start", "Start to first answer", "ms"}
	fleetMemory = metric{"FleetMemory", "Resident memory with the fleet", "MB"}
	idleMemory  = metric{"IdleMemory", "Resident memory with idle clients too", "MB"}
)

type speedWorkload struct {
	workload
	run func(*loaded, context.Context, shape) (*outcome, error)
}

var speedWorkloads = []speedWorkload{
	{pipelined, (*loaded).lookUpPipelined}, {single, (*loaded).lookUpSingly},
	{unchanged, (*loaded).registerUnchanged}, {changed, (*loaded).registerChanged}, {paced, (*loaded).lookUpDuringRegistrations},
}

func (r *run) speedWorkloads() []speedWorkload {
	return slices.DeleteFunc(slices.Clone(speedWorkloads), func(w speedWorkload) bool { return !r.wants(w.flag()) })
}

// sweepSpeed has all servers at the greatest GOMAXPROCS, and those in Go at the others.
func (r *run) sweepSpeed(ctx context.Context) error {
	for _, procs := range r.procs[:len(r.procs)-1] {
		fewer := &run{options: r.options, results: r.results.at(procs)}
		if err := fewer.measureSpeed(ctx, r.contendersThat(func(c contender) bool { return !c.isJava && c.name != rustName })); err != nil {
			return err
		}
	}
	if err := r.measureSpeed(ctx, r.withTenfold()); err != nil || !r.growth || !r.wants(pipelined.flag()) {
		return err
	}
	return r.measureAllocations(ctx)
}

func (r *run) withTenfold() []contender {
	all := slices.Clone(r.contenders)
	for _, c := range r.contendersThat(func(c contender) bool { return r.growth && (c.name == oursName || c.name == baselineName || c.isFloor) }) {
		c.name += tenfoldSuffix
		all = append(all, c)
	}
	return all
}

// measureSpeed keeps all servers up, and loads one at a time. Taking turns
// every second or two keeps a change in the machine's speed out of the ratios.
func (r *run) measureSpeed(ctx context.Context, contenders []contender) error {
	var trials []*trial
	for _, c := range contenders {
		t := r.begin(ctx, c)
		defer t.end()
		r.warmUp(ctx, t)
		trials = append(trials, t)
	}
	for round := range r.rounds {
		progress("speed, round %d of %d", round+1, r.rounds)
		for _, t := range trials {
			t.do(func() error { return t.keepAlive() })
		}
		for _, w := range r.speedWorkloads() {
			for _, t := range rotated(trials, round) {
				sleep(ctx, r.length/10) // For the last server's garbage collector.
				t.takeLoad(w.workload, func() (*outcome, error) { return w.run(t.loaded, ctx, r.shape) })
			}
		}
	}
	for _, t := range trials {
		if err := r.excuse(ctx, t.name, "under load", t.err); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) warmUp(ctx context.Context, t *trial) {
	brief, length := r.shape, time.Duration(0)
	if brief.length /= 4; t.isJava {
		brief.length, length = time.Second, r.javaWarmUp
	}
	t.warmUp(length, func() {
		for _, w := range r.speedWorkloads() {
			t.do(func() error {
				_, err := w.run(t.loaded, ctx, brief)
				return err
			})
		}
	})
}

// excuse returns nil for a failure of the optional server, and notes it.
func (r *run) excuse(ctx context.Context, name, what string, err error) error {
	if err == nil {
		return nil
	}
	if name != rustName || ctx.Err() != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	progress("%s: %v", name, err)
	r.skip("some figures of " + name + ", which failed " + what)
	return nil
}

// measureFreshServers takes the figures that earlier load would distort.
func (r *run) measureFreshServers(ctx context.Context) error {
	r.results.note("idle-clients", fmt.Sprint(r.idleClients))
	for round := range r.rounds {
		progress("start and memory, round %d of %d", round+1, r.rounds)
		for _, c := range rotated(r.withTenfold(), round) {
			t := r.begin(ctx, c)
			memory := func() (float64, error) { return t.residentMB(ctx) }
			t.take(startTime, func() (float64, error) { return t.startMillis, nil })
			t.take(fleetMemory, memory)
			t.take(idleMemory, func() (float64, error) { return t.withIdleClients(ctx, r.idleClients, memory) })
			t.end()
			if err := r.excuse(ctx, c.name, "to start, or to hold the idle clients", t.err); err != nil {
				return err
			}
		}
	}
	return nil
}
