package compare

import (
	"context"
	"fmt"
	"runtime"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// inProcessLoad is a workload that needs no sockets.
type inProcessLoad struct {
	report.Workload
	run func(*load.Tables) (*load.Outcome, error)
}

// measureInProcess compares the designs at each GOMAXPROCS.
func (r *run) measureInProcess(ctx context.Context) error {
	runPaced := func(t *load.Tables) (*load.Outcome, error) { return t.RunPaced(ctx, r.shape) }
	loads := []inProcessLoad{{report.PacedInProcess, runPaced}}
	for _, m := range report.FlatOuts {
		runFlatOut := func(t *load.Tables) (*load.Outcome, error) {
			return t.RunFlatOut(ctx, r.shape, m.WritePercent, m.IsAlone)
		}
		loads = append(loads, inProcessLoad{m.Workload, runFlatOut})
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	return inRounds("in one process", r.rounds, func(round int) error {
		for _, procs := range r.procs {
			runtime.GOMAXPROCS(procs)
			for _, l := range loads {
				if err := r.measureDesigns(l, rotated(servers.Designs, round), r.results.At(procs)); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// measureDesigns gives each design new tables and one turn.
func (r *run) measureDesigns(l inProcessLoad, designs []string, results report.Results) error {
	for _, design := range designs {
		if !r.includes(design) {
			continue
		}
		err := servers.WithTables(design, r.topics, func(tables *load.Tables) error {
			o, err := l.run(tables)
			if err == nil {
				recorder{results, design}.recordOutcome(l.Workload, o)
			}
			return err
		})
		if err != nil {
			return fmt.Errorf("%s: %w", design, err)
		}
	}
	return nil
}

func (r *run) measureWatches(ctx context.Context) error {
	record := func(row string, l load.Latencies) {
		r.results.Add(report.WatchP50, row, l.Percentile(50))
		r.results.Add(report.WatchP99, row, l.Percentile(99))
	}
	return servers.WithEmbedded(ctx, nil, r.topics, func(e servers.Embedded) error {
		outcomes, err := e.TimeWatches(ctx, e.System.Root, e.NameServer, r.rounds, r.shape.Length)
		for _, o := range outcomes {
			record(servers.Ours, o.Watch)
			record(report.FewAcks, o.WatchFewAcks)
			record(report.Bare, o.Bare)
			record(report.BareWithAcks, o.BareAck)
		}
		return err
	})
}

// measureAllocations counts those of the whole process, so also the load generator's and the connections'.
func (r *run) measureAllocations(ctx context.Context) error {
	return servers.WithEmbedded(ctx, nil, r.topics, func(e servers.Embedded) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		o, err := e.Run(ctx, "pipelined", r.shape)
		if err != nil {
			return err
		}
		runtime.ReadMemStats(&after)
		r.results.Add(report.Allocations, servers.Ours, float64(after.Mallocs-before.Mallocs)/float64(o.Operations))
		return nil
	})
}
