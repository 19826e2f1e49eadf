package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

type options struct {
	binary, baseline, jars, rust, out, only       string
	rounds, topics, idleClients                   int
	length, javaWarmUp                            time.Duration
	standard, growth, large, replicas, controller bool
}

func parseOptions(args []string) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("compare", flag.ExitOnError)
	flags.StringVar(&o.binary, "namesrv", "bin/namesrv", "our server")
	flags.StringVar(&o.baseline, "baseline", "", "another build of our server, to measure beside it")
	flags.StringVar(&o.jars, "jars", ".cache/rocketmq/5", "folder of RocketMQ's jars")
	flags.StringVar(&o.rust, "rust", "rocketmq-namesrv-rust", "rocketmq-rust's name server")
	flags.StringVar(&o.out, "out", "bin/bench", "folder for benchmarks.md and benchmarks.svg")
	flags.StringVar(&o.only, "only", "", "run only these servers, separated by commas")
	flags.IntVar(&o.rounds, "rounds", 5, "how often each figure is taken")
	flags.IntVar(&o.topics, "topics", 10000, "topics in the fleet")
	flags.IntVar(&o.idleClients, "idle", 10000, "idle clients; each needs a file descriptor")
	flags.DurationVar(&o.length, "length", time.Second, "length of a throughput measurement; latency takes twice that")
	flags.DurationVar(&o.javaWarmUp, "warmup", 24*time.Second, "load that Java gets first, for its compiler")
	flags.BoolVar(&o.standard, "standard", true, "measure the standard fleet")
	flags.BoolVar(&o.growth, "growth", true, "with it, measure ten times the topics, watches and allocations")
	flags.BoolVar(&o.large, "large", true, "measure the wide fleet, the lost rack and the fleets that register at once")
	flags.BoolVar(&o.replicas, "replicas", true, "measure three of our servers as peers")
	flags.BoolVar(&o.controller, "controller", true, "measure the controller's failovers")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if o.rounds < 1 || o.topics < 100 || o.length <= 0 || flags.NArg() > 0 {
		return nil, errors.New("compare takes only flags, with -rounds at least 1, -topics at least 100 and a positive -length")
	}
	return o, nil
}

func compare(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	r := &report{options: o, results: results{}}
	if r.contenders, r.skipped, err = findContenders(ctx, o); err != nil {
		return err
	}
	r.contenders = slices.DeleteFunc(r.contenders, func(c contender) bool {
		return o.only != "" && !slices.Contains(strings.Split(o.only, ","), c.name)
	})
	for _, reason := range r.skipped {
		progress("skipping %s", reason)
	}
	for _, part := range []struct {
		isWanted bool
		measure  func(context.Context) error
	}{{r.standard, r.measureStandardFleet}, {r.large, r.measureLargeFleets}, {r.replicas, r.measureReplicas}, {r.controller, r.measureControllers}} {
		if !part.isWanted {
			continue
		}
		if err := part.measure(ctx); err != nil {
			return err
		}
	}
	return r.write()
}

func (r *report) measureStandardFleet(ctx context.Context) error {
	err := r.measureSpeed(ctx)
	for round := 0; round < r.rounds && err == nil; round++ {
		err = r.measureFreshServers(ctx, round)
	}
	return err
}

// rotated gives each round another order, so that none is always first.
func rotated[E any](list []E, round int) []E {
	first := round % max(1, len(list))
	return slices.Concat(list[first:], list[:first])
}

// excuse returns nil for a failure of the optional server, and notes it.
func (r *report) excuse(ctx context.Context, name, what string, err error) error {
	if err == nil {
		return nil
	}
	if name != rustName || ctx.Err() != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	progress("  skipping %s: %v", name, err)
	if note := "some figures of " + name + ": it failed " + what; !slices.Contains(r.skipped, note) {
		r.skipped = append(r.skipped, note)
	}
	return nil
}

// measureSpeed keeps all servers up, and loads one at a time. Taking turns
// every second or two keeps a change in the machine's speed out of the ratios.
func (r *report) measureSpeed(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.speedContenders() {
		progress("warming up %s", c.name)
		t := r.begin(ctx, c)
		defer t.end()
		r.warmUp(ctx, t)
		trials = append(trials, t)
	}
	for round := range r.rounds {
		progress("speed, round %d of %d", round+1, r.rounds)
		for _, t := range trials {
			t.take(warmUp, func() (float64, error) { return 0, t.keepAlive() })
		}
		for _, workload := range []struct {
			metric
			run func(*trial) (float64, error)
		}{
			{pipelinedRate, func(t *trial) (float64, error) { return t.lookupRate(ctx, 8, 64, r.length) }},
			{singleRate, func(t *trial) (float64, error) { return t.lookupRate(ctx, 64, 1, r.length) }},
			{registrationTime, func(t *trial) (float64, error) { return t.registrationMillis(100) }},
			{lookupP99, func(t *trial) (float64, error) { return t.p99DuringRegistrations(ctx, 2*r.length) }},
		} {
			for _, t := range rotated(trials, round) {
				sleep(ctx, r.length/10) // For the last server's garbage collector.
				t.take(workload.metric, func() (float64, error) { return workload.run(t) })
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

func (r *report) speedContenders() []contender {
	if !r.growth {
		return r.contenders
	}
	all := slices.Clone(r.contenders)
	for _, c := range r.builds() {
		c.name += tenfoldSuffix
		all = append(all, c)
	}
	return all
}

// builds returns our server and, if there is one, the baseline.
func (o *options) builds() []contender {
	if o.baseline == "" {
		return []contender{ourContender(oursName, o.binary)}
	}
	return []contender{ourContender(oursName, o.binary), ourContender(baselineName, o.baseline)}
}

func (r *report) warmUp(ctx context.Context, t *trial) {
	length, registrations := r.length, 50
	if t.isJava {
		length, registrations = r.javaWarmUp, 1000
	}
	t.take(warmUp, func() (float64, error) { return t.registrationMillis(registrations) })
	t.take(warmUp, func() (float64, error) { return t.lookupRate(ctx, 8, 64, length*3/4) })
	t.take(warmUp, func() (float64, error) { return t.lookupRate(ctx, 64, 1, length/4) })
}

// measureFreshServers takes the figures that earlier load would distort.
func (r *report) measureFreshServers(ctx context.Context, round int) error {
	progress("start and memory, round %d of %d", round+1, r.rounds)
	for _, c := range rotated(r.speedContenders(), round) {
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
	if !r.growth {
		return nil
	}
	return errors.Join(r.measureWatches(ctx), r.measureAllocations(ctx))
}
