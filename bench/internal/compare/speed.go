package compare

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

func (r *run) speedWorkloads() []report.Workload {
	isUnwanted := func(w report.Workload) bool { return !r.wants(strings.ToLower(w.Name)) }
	return slices.DeleteFunc(slices.Clone(report.SpeedWorkloads), isUnwanted)
}

// measureSpeed measures all servers at the greatest GOMAXPROCS, and those in Go at the other values too.
func (r *run) measureSpeed(ctx context.Context) error {
	inGo := r.contendersExcept(servers.JavaLarge, servers.JavaSmall, servers.Rust)
	for _, procs := range r.procs[:len(r.procs)-1] {
		fewer := *r.options
		fewer.procs = []int{procs}
		withFewer := &run{options: &fewer, results: r.results.At(procs)}
		if err := withFewer.measureSpeedOf(ctx, inGo); err != nil {
			return err
		}
	}
	return r.measureSpeedOf(ctx, r.standardFleetContenders())
}

// standardFleetContenders has Java with its large heap only if -only names it. With the standard
// fleet it does no better than with the small one, and it would need a warm-up of its own.
func (r *run) standardFleetContenders() []contender {
	if slices.Contains(r.only, servers.JavaLarge) {
		return r.withTenfold()
	}
	return slices.DeleteFunc(r.withTenfold(), func(c contender) bool { return c.name == servers.JavaLarge })
}

func (r *run) measureSpeedOf(ctx context.Context, contenders []contender) error {
	var trials []*trial
	for _, c := range contenders {
		t := r.begin(ctx, c, r.standardFleet(c))
		shape, length := r.shape, time.Duration(0)
		shape.Length /= 4
		if c.isJava() {
			shape.Length, length = time.Second, r.javaWarmUp
		}
		t.warmUp(length, r.speedSteps(ctx, shape, 0)...)
		trials = append(trials, t)
	}
	return r.takeTurns(ctx, "speed", trials, r.speedSteps(ctx, r.shape, r.shape.Length/10)...)
}

// speedSteps returns the steps of one round. The pause before each workload lets the garbage
// collector of the previous server finish.
func (r *run) speedSteps(ctx context.Context, shape load.Shape, pause time.Duration) []step {
	steps := []step{func(t *trial) error { return t.target.KeepAlive() }}
	for _, w := range r.speedWorkloads() {
		steps = append(steps, func(t *trial) error {
			load.Sleep(ctx, pause)
			o, err := t.target.Run(ctx, strings.ToLower(w.Name), shape)
			if err == nil {
				t.recordOutcome(w, o)
			}
			return err
		})
	}
	return steps
}

// measureStart measures how soon a new server answers, and its memory.
func (r *run) measureStart(ctx context.Context) error {
	measure := func(t *trial) error {
		t.record(report.StartTime, millis(t.process.StartTime))
		return t.recordMemory(ctx, report.FleetMemory, t.process)
	}
	return inRounds("start and memory", r.rounds, func(round int) error {
		for _, c := range rotated(r.standardFleetContenders(), round) {
			t := r.once(ctx, c, r.standardFleet(c), measure)
			if err := r.failure(ctx, t, "to start"); err != nil {
				return err
			}
		}
		return nil
	})
}
