package main

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

type options struct {
	binary, jars, rust, out, only string
	rounds, topics, idleClients   int
	length, javaWarmUp            time.Duration
	growth                        bool
}

func parseOptions(args []string) (*options, error) {
	o, flags := &options{}, flag.NewFlagSet("compare", flag.ExitOnError)
	flags.StringVar(&o.binary, "namesrv", "bin/namesrv", "our server")
	flags.StringVar(&o.jars, "jars", ".cache/rocketmq/5", "folder of RocketMQ's jars")
	flags.StringVar(&o.rust, "rust", "rocketmq-namesrv-rust", "rocketmq-rust's name server")
	flags.StringVar(&o.out, "out", "bin/bench", "folder for benchmarks.md and benchmarks.svg")
	flags.StringVar(&o.only, "only", "", "run only these servers, separated by commas")
	flags.IntVar(&o.rounds, "rounds", 3, "how often each server is started and measured")
	flags.IntVar(&o.topics, "topics", 10000, "topics in the fleet")
	flags.IntVar(&o.idleClients, "idle", 10000, "idle clients; each needs a file descriptor")
	flags.DurationVar(&o.length, "length", 2*time.Second, "length of a throughput measurement; latency takes twice that")
	flags.DurationVar(&o.javaWarmUp, "warmup", 12*time.Second, "load that Java gets first, for its compiler")
	flags.BoolVar(&o.growth, "growth", true, "also measure larger fleets, watches and allocations")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if o.rounds < 1 || o.topics < 100 || o.length <= 0 || flags.NArg() > 0 {
		return nil, fmt.Errorf("compare takes only flags, with -rounds at least 1, -topics at least 100 and a positive -length")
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
	for round := range o.rounds {
		if err := r.runRound(ctx, round); err != nil {
			return err
		}
	}
	return r.write()
}

func (r *report) runRound(ctx context.Context, round int) error {
	// Each round starts with another server, so that none always follows the same one.
	first := round % max(1, len(r.contenders))
	for _, c := range slices.Concat(r.contenders[first:], r.contenders[:first]) {
		progress("round %d of %d: %s", round+1, r.rounds, c.name)
		err := r.measure(ctx, c)
		if err != nil && c.name == rustName && ctx.Err() == nil {
			progress("  skipping it: %v", err)
			r.skipped = append(r.skipped, fmt.Sprintf("the rest of Rust's round %d: %v", round+1, err))
		} else if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
	}
	if !r.growth {
		return nil
	}
	progress("round %d of %d: growth, watches and allocations", round+1, r.rounds)
	for _, measure := range []func(context.Context) error{r.measureTenfold, r.measureWide, r.measureWatches, r.measureAllocations} {
		if err := measure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// trial is one server with a fleet. It remembers its first error, and measures
// nothing after it.
type trial struct {
	*process
	*loaded
	name    string
	results results
	err     error
}

func (r *report) withTrial(ctx context.Context, c contender, f *fleet, run func(*trial)) error {
	p, err := c.start(ctx)
	if err != nil {
		return err
	}
	l, err := load(ctx, p.addr, f, c.name == floorName)
	defer l.close()
	defer p.stop()
	t := &trial{process: p, loaded: l, name: c.name, results: r.results, err: err}
	run(t)
	return t.err
}

// take records a figure, unless the metric is warmUp.
func (t *trial) take(m metric, measure func() (float64, error)) {
	if t.err != nil {
		return
	}
	var value float64
	if value, t.err = measure(); t.err == nil && m != warmUp {
		t.results.add(m, t.name, value)
	}
}

func (r *report) measure(ctx context.Context, c contender) error {
	warmUpLength, registrations := r.length/4, 20
	if c.isJava {
		warmUpLength, registrations = r.javaWarmUp, 500
	}
	return r.withTrial(ctx, c, standardFleet(r.topics), func(t *trial) {
		memory := func() (float64, error) { return t.residentMB(ctx) }
		t.take(startTime, func() (float64, error) { return t.startMillis, nil })
		t.take(fleetMemory, memory)
		t.take(idleMemory, func() (float64, error) { return t.withIdleClients(ctx, r.idleClients, memory) })

		t.take(warmUp, func() (float64, error) { return t.registrationMillis(registrations) })
		t.take(warmUp, func() (float64, error) { return t.lookupRate(ctx, 8, 64, warmUpLength*3/4) })
		t.take(warmUp, func() (float64, error) { return t.lookupRate(ctx, 64, 1, warmUpLength/4) })

		t.take(pipelinedRate, func() (float64, error) { return t.lookupRate(ctx, 8, 64, r.length) })
		t.take(singleRate, func() (float64, error) { return t.lookupRate(ctx, 64, 1, r.length) })
		t.take(registrationTime, func() (float64, error) { return t.registrationMillis(200) })
		t.take(lookupP99, func() (float64, error) { return t.p99DuringRegistrations(ctx, 2*r.length) })
	})
}
