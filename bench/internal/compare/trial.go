package compare

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// recorder adds figures to one server's row of the results, and prints them as progress.
type recorder struct {
	results report.Results
	row     string
}

func (r recorder) record(m report.Metric, value float64) {
	r.results.Add(m, r.row, value)
	log.Printf("  %-20s %s: %s", r.row, m.Title, m.Format(value))
}

// recordOutcome records every metric of a workload that the outcome has.
func (r recorder) recordOutcome(w report.Workload, o *load.Outcome) {
	r.results.Add(w.Rate(), r.row, o.Rate())
	cost := float64(o.ProcessorTime) / float64(o.Operations)
	if cost > 0 {
		r.results.Add(w.Cost(), r.row, cost)
	}
	for _, p := range report.Percentiles {
		if o.Reads.TotalCount() > 0 {
			r.results.Add(w.Read(p), r.row, o.Reads.Percentile(p))
		}
		if o.Writes.TotalCount() > 0 {
			r.results.Add(w.Write(p), r.row, o.Writes.Percentile(p))
		}
	}
	log.Printf("  %-20s %s: %s, at %s each", r.row, w.Title, w.Rate().Format(o.Rate()), w.Cost().Format(cost))
}

// recordMemory records nothing if the process is nil, as it is for a server that somebody else runs.
func (r recorder) recordMemory(ctx context.Context, m report.Metric, process *servers.Process) error {
	if process == nil {
		return nil
	}
	megabytes, err := process.ResidentMB(ctx)
	if err == nil {
		r.record(m, megabytes)
	}
	return err
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

// trial is a contender that is running and has a fleet. After its first error it takes no more steps.
type trial struct {
	contender
	recorder
	process *servers.Process // Nil if somebody else runs the server.
	target  *load.Target
	err     error
}

// step is one turn of a trial.
type step func(*trial) error

// begin starts a contender and registers a fleet. Call end even if that has failed.
func (r *run) begin(ctx context.Context, c contender, fleet *load.Fleet) *trial {
	t := &trial{contender: c, recorder: recorder{r.results, c.name}}
	if c.program == nil {
		t.err = c.server.AwaitEmpty(ctx)
	} else {
		program := *c.program
		program.Procs = r.mostProcs()
		t.process, t.err = program.Start(ctx)
		if t.err == nil {
			t.server.Addr, t.server.PID = t.process.Addr, t.process.PID
		}
	}
	if t.err == nil {
		t.target, t.err = load.Register(ctx, t.server, fleet)
	}
	return t
}

// end stops the server first, so that it does not spend time on removing the fleet.
func (t *trial) end() {
	if t.process != nil {
		t.process.Stop()
	}
	if t.target != nil {
		t.target.Close()
	}
}

func (t *trial) take(s step) {
	if t.err == nil {
		t.err = s(t)
	}
}

// warmUp repeats the steps for that long, and at least once, and drops their figures.
func (t *trial) warmUp(length time.Duration, steps ...step) {
	log.Printf("warming up %s", t.name)
	kept := t.results
	t.results = report.NewResults(0)
	for began := time.Now(); ; {
		for _, s := range steps {
			t.take(s)
		}
		if t.err != nil || time.Since(began) >= length {
			break
		}
	}
	t.results = kept
}

// failure returns the trial's error with the server's name. Rust's server is known not to finish
// every workload, so its failure only becomes a note in the results, which ends with how.
func (r *run) failure(ctx context.Context, t *trial, how string) error {
	if t.err == nil {
		return nil
	}
	if t.name != servers.Rust || ctx.Err() != nil {
		return fmt.Errorf("%s: %w", t.name, t.err)
	}
	log.Printf("%s: %v", t.name, t.err)
	r.noteSkipped("some figures of " + t.name + ", which failed " + how)
	return nil
}

// takeTurns has the trials take each step in turn, in every round, and then ends them. All the
// servers stay up, and each turn is short, so that a change in the machine's speed stays out of the ratios.
func (r *run) takeTurns(ctx context.Context, title string, trials []*trial, steps ...step) error {
	for _, t := range trials {
		defer t.end()
	}
	return inRounds(title, r.rounds, func(round int) error {
		for _, s := range steps {
			for _, t := range rotated(trials, round) {
				t.take(s)
			}
		}
		for _, t := range trials {
			if err := r.failure(ctx, t, "under load"); err != nil {
				return err
			}
		}
		return nil
	})
}

// once takes one step on a new server, for figures that earlier load would distort. The trial has then ended.
func (r *run) once(ctx context.Context, c contender, fleet *load.Fleet, s step) *trial {
	t := r.begin(ctx, c, fleet)
	defer t.end()
	t.take(s)
	return t
}

func inRounds(title string, rounds int, measure func(round int) error) error {
	for round := range rounds {
		log.Printf("%s, round %d of %d", title, round+1, rounds)
		if err := measure(round); err != nil {
			return err
		}
	}
	return nil
}

// rotated gives each round another order, so that no server is always first.
func rotated[E any](list []E, round int) []E {
	first := round % max(1, len(list))
	return slices.Concat(list[first:], list[:first])
}
