package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strconv"
)

// run is one invocation's measurements. Its results add figures at the GOMAXPROCS
// that its servers get.
type run struct {
	*options
	contenders []contender
	results    results
}

func newRun(o *options) *run {
	r := &run{options: o, results: newResults(o.procs[len(o.procs)-1])}
	r.results.note(roundsNote, strconv.Itoa(o.rounds))
	r.results.note(hardwareNote, hardware())
	r.results.note("fleet", fmt.Sprintf("16 groups of master and slave; %d topics, each on 4 groups", o.topics))
	r.results.note("load", fmt.Sprintf("%d connections, with %d lookups in flight if they pipeline; %d callers; paced at %d lookups and %d registrations a second; %v a turn",
		o.connections, o.inFlight, o.callers, o.readsPerSecond, o.writesPerSecond, o.length))
	return r
}

func compare(ctx context.Context, args []string) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	if err := o.prepare(); err != nil {
		return err
	}
	r := newRun(o)
	r.results.note("processors", fmt.Sprint("GOMAXPROCS ", r.results.procs, ", unless a table says otherwise"))
	if err := r.findContenders(ctx); err != nil {
		return err
	}
	if err := r.measure(ctx); err != nil {
		return errors.Join(err, r.results.save(o.rawPath("unfinished")))
	}
	fmt.Print(r.results.markdown())
	return o.write(r.results)
}

// loadAlone is the load generator as a process of its own.
func loadAlone(ctx context.Context, args []string) error {
	o, target, flags := &options{}, contender{name: targetName}, flag.NewFlagSet("load", flag.ExitOnError)
	o.addLoadFlags(flags, remoteWorkloads)
	flags.StringVar(&target.addr, "addr", "", "`host:port` of a name server that nobody else uses: it gets made-up brokers")
	flags.IntVar(&target.pid, "pid", 0, "its process, if that is on this machine, for its processor time")
	if err := errors.Join(flags.Parse(args), o.check(flags)); err != nil {
		return err
	}
	if target.addr == "" {
		return errors.New("load needs -addr")
	}
	if target.pid < 0 || target.pid > 0 && processorTime(target.pid) == 0 {
		return fmt.Errorf("the processor time of -pid %d cannot be read; that needs Linux, and a running process", target.pid)
	}
	var err error
	if target.isFloor, err = isFloorAt(ctx, target.addr); err != nil {
		return err
	}
	o.procs = []int{0} // Only the server knows.
	r := newRun(o)
	r.contenders = []contender{target}
	err = r.measure(ctx)
	_, writeErr := os.Stdout.WriteString(r.results.raw())
	return errors.Join(err, writeErr)
}

func (r *run) measure(ctx context.Context) error {
	for _, part := range []struct {
		isWanted bool
		measure  func(context.Context) error
	}{
		// The parts in this process come first, while its heap is small.
		{r.wants("inprocess"), r.measureInProcess}, {r.wants("watches"), r.measureWatches},
		{len(r.speedWorkloads()) > 0, r.sweepSpeed}, {r.wants("start"), r.measureFreshServers},
		{r.wants("wide") || r.wants("aged"), r.measureWide}, {r.wants("rack"), r.measureLostRack}, {r.wants("rush"), r.measureRushes},
		{r.wants("replicas"), r.measureReplicas}, {r.wants("controller"), r.measureControllers},
	} {
		if !part.isWanted {
			continue
		}
		if err := part.measure(ctx); err != nil {
			return cmp.Or(context.Cause(ctx), err) // An interruption makes the servers fail.
		}
	}
	if len(r.results.samples) == 0 {
		return errors.New("nothing was measured: none of those servers is there, or takes those workloads")
	}
	return nil
}

// rotated gives each round another order, so that none is always first.
func rotated[E any](list []E, round int) []E {
	first := round % max(1, len(list))
	return slices.Concat(list[first:], list[:first])
}

func (r *run) contendersThat(qualify func(contender) bool) []contender {
	return slices.DeleteFunc(slices.Clone(r.contenders), func(c contender) bool { return !qualify(c) })
}

// largeFleetContenders has Java only with the heap that holds those fleets.
func (r *run) largeFleetContenders() []contender {
	return r.contendersThat(func(c contender) bool { return !c.isFloor && c.name != javaSmallName && c.name != rustName })
}

// takeTurns measures each trial in each round, and then ends them all.
func (r *run) takeTurns(title string, trials []*trial, measure func(*trial)) error {
	for _, t := range trials {
		defer t.end()
	}
	for _, t := range trials {
		if t.isJava {
			t.warmUp(r.javaWarmUp/4, func() { measure(t) })
		}
	}
	for round := range r.rounds {
		progress("%s, round %d of %d", title, round+1, r.rounds)
		for _, t := range rotated(trials, round) {
			if measure(t); t.err != nil {
				return fmt.Errorf("%s: %w", t.name, t.err)
			}
		}
	}
	return nil
}
