package compare

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// wideFleet has 300 groups, which all hold every topic.
func (r *run) wideFleet() *load.Fleet { return load.NewFleet(300, 1, r.topics, 300) }

// rackFleet has 400 groups, each with a twentieth of -topics as its own.
func (r *run) rackFleet() *load.Fleet { return load.NewFleet(400, 1, 400*(r.topics/20), 1) }

// tinyFleet is all that a server holds before a rush. It is there to send lookups and heartbeats.
func tinyFleet() *load.Fleet { return load.NewFleet(1, 1, 2, 1) }

// takeLargeFleetTurns is takeTurns after a warm-up for Java.
func (r *run) takeLargeFleetTurns(ctx context.Context, title string, trials []*trial, s step) error {
	for _, t := range trials {
		if t.isJava() {
			t.warmUp(r.javaWarmUp/4, s)
		}
	}
	return r.takeTurns(ctx, title, trials, s)
}

// measureWide measures the wide fleet on a fresh server and on an aged one.
func (r *run) measureWide(ctx context.Context) error {
	var trials []*trial
	takeTurns := func() error {
		return r.takeLargeFleetTurns(ctx, "wide fleet", trials, func(t *trial) error { return r.wideTurn(ctx, t) })
	}
	for _, c := range r.largeFleetContenders() {
		log.Printf("loading the wide fleet on %s", c.name)
		if r.wants("wide") {
			trials = append(trials, r.begin(ctx, c, r.wideFleet()))
		}
		if !r.ages(c) {
			continue
		}
		if c.program == nil && r.wants("wide") { // The one server of `bench load` cannot be both at once.
			if err := takeTurns(); err != nil {
				return err
			}
			trials = nil
		}
		c.name += report.AgedSuffix
		aged := r.begin(ctx, c, r.wideFleet())
		aged.take(func(t *trial) error { return t.target.Age(ctx) })
		trials = append(trials, aged)
	}
	return takeTurns()
}

// ages reports whether a server gets the aged form. That guards against a regression in our tables, and
// compares no designs, so another server gets it only if the user has named that server.
func (r *run) ages(c contender) bool {
	isOurs := c.name == servers.Ours || c.name == servers.Baseline
	isNamed := c.name == report.Target || slices.Contains(r.only, c.name)
	return r.wants("aged") && (isOurs || isNamed)
}

func (r *run) wideTurn(ctx context.Context, t *trial) error {
	if err := t.recordMemory(ctx, report.WideMemory, t.process); err != nil {
		return err
	}
	fewInFlight := r.shape
	fewInFlight.InFlight = 4
	lookups, err := t.target.Run(ctx, "pipelined", fewInFlight)
	if err != nil {
		return err
	}
	t.recordOutcome(report.WideLookups, lookups)
	if t.process != nil {
		snapshot, err := os.Stat(filepath.Join(t.process.Dir, "routes.snapshot"))
		if err == nil { // Only our server writes one.
			t.record(report.WideSnapshot, float64(snapshot.Size())/1e3)
		}
	}
	churn, err := t.target.Churn(ctx, r.shape)
	if err != nil {
		return err
	}
	t.recordOutcome(report.WideChurn, churn.Outcome)
	t.record(report.WideJoin, churn.Joins.Percentile(50))
	t.record(report.WideLeave, churn.Leaves.Percentile(50))
	return nil
}

func (r *run) measureLostRack(ctx context.Context) error {
	var trials []*trial
	for _, c := range r.largeFleetContenders() {
		log.Printf("loading the racks on %s", c.name)
		trials = append(trials, r.begin(ctx, c, r.rackFleet()))
	}
	return r.takeLargeFleetTurns(ctx, "lost rack", trials, func(t *trial) error {
		load.Sleep(ctx, r.shape.Length) // This lets the garbage collector of the previous server finish.
		o, err := t.target.LoseRack(ctx, r.shape)
		if err != nil {
			return err
		}
		t.recordOutcome(report.Rack, o)
		t.record(report.RackGone, millis(o.Elapsed))
		t.record(report.RackHeartbeat, float64(o.Writes.Max()))
		return t.target.RestoreRack(ctx)
	})
}

func (r *run) measureRushes(ctx context.Context) error {
	return inRounds("registering at once", r.rounds, func(round int) error {
		for _, rush := range report.Rushes {
			for _, c := range rotated(r.largeFleetContenders(), round) {
				t := r.once(ctx, c, tinyFleet(), func(t *trial) error { return r.rushTurn(ctx, t, rush) })
				if err := r.failure(ctx, t, "under load"); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (r *run) rushTurn(ctx context.Context, t *trial, rush report.Rush) error {
	o, err := t.target.Rush(ctx, r.shape, rush.Brokers, rush.TopicFactor*r.topics)
	if err != nil {
		return err
	}
	t.recordOutcome(rush.Workload, o.Outcome)
	t.record(rush.Time, millis(o.Elapsed))
	t.record(rush.Refused, float64(o.Refused))
	t.record(rush.Heartbeat, float64(o.Heartbeats.Max()))
	return t.recordMemory(ctx, rush.Memory, t.process)
}
