package compare

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/actor-namesrv/namesrv/bench/internal/load"
	"github.com/actor-namesrv/namesrv/bench/internal/report"
	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// These are the names that -mixes takes.
var allMixes = []string{"plain", "tls", "peers", "tenfold"}

// A period that lasts this much too long has had less load than it should.
const greatestOverrun = 5 * time.Second

// mixRow is one server under the workload mix.
type mixRow struct {
	contender
	shape    load.MixShape
	hasPeers bool
}

// mixShape has 200 brokers. With the default of -topics, each has 2,000 topics.
func (r *run) mixShape() load.MixShape {
	return load.MixShape{Groups: 100, Topics: 5 * r.topics, Clients: r.clients, Period: r.period}
}

// mixContenders leaves out the other designs, which have no files, peers or TLS.
func (r *run) mixContenders() []contender {
	wanted := []string{servers.Ours, servers.Baseline, servers.JavaSmall, servers.Floor}
	isUnwanted := func(c contender) bool { return !slices.Contains(wanted, c.name) }
	return slices.DeleteFunc(slices.Clone(r.contenders), isUnwanted)
}

// mixRows returns the servers that run side by side in one of allMixes.
func (r *run) mixRows(mix string) []mixRow {
	var rows []mixRow
	for _, c := range r.mixContenders() {
		row := mixRow{contender: c, shape: r.mixShape()}
		switch mix {
		case "plain":
			if c.name == servers.Ours || c.name == servers.Baseline {
				scattered := row
				scattered.name += report.ScatteredSuffix
				scattered.shape.Scattered = true
				rows = append(rows, scattered)
			}
		case "tls":
			row.name += report.TLSSuffix
			row.shape.TLS = true
		case "tenfold":
			row.name += report.TenfoldSuffix
			row.shape.Topics *= 10
		case "peers":
			if c.isJava() || c.server.IsFloor {
				continue
			}
			withPeers := row
			withPeers.name += report.PeersSuffix
			withPeers.hasPeers = true
			rows = append(rows, withPeers)
			row.name += report.AloneSuffix
		}
		rows = append(rows, row)
	}
	return rows
}

func (r *run) measureMixes(ctx context.Context) error {
	shape := r.mixShape()
	r.results.Note("mix", fmt.Sprintf("%d groups of master and slave; %d topics, each on 4 groups; %d clients",
		shape.Groups, shape.Topics, shape.Clients))
	for _, mix := range r.mixes {
		if rows := r.mixRows(mix); len(rows) > 0 {
			if err := r.measureMix(ctx, "mix, "+mix, rows); err != nil {
				return err
			}
		}
	}
	return nil
}

// mixTrial is a row whose servers and load generator are running.
type mixTrial struct {
	recorder
	servers   servers.Group // The first is the one that is measured.
	generator *generator
}

// measureMix runs the servers side by side and without a pause. They then share every change in the
// machine's speed, and none gets idle time in which to give memory back.
func (r *run) measureMix(ctx context.Context, title string, rows []mixRow) error {
	log.Printf("%s: connecting", title)
	var trials []mixTrial
	for _, row := range rows {
		group, err := startMixServers(ctx, row)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		defer group.Stop()
		g, err := startGenerator(ctx, row.shape, group, row.server.IsFloor)
		if err != nil {
			return err
		}
		defer g.stop()
		trials = append(trials, mixTrial{recorder{r.results, row.name}, group, g})
	}
	// The first period checks the routes, and gives Java's compiler and the collectors time to settle.
	for period := range 1 + r.rounds {
		log.Printf("%s, period %d of %d", title, period+1, 1+r.rounds)
		figures, err := runPeriod(trials)
		if err != nil {
			return err
		}
		for i := 0; period > 0 && i < len(trials); i++ {
			if err := trials[i].recordPeriod(ctx, figures[i], r.period); err != nil {
				return err
			}
		}
	}
	return nil
}

func startMixServers(ctx context.Context, row mixRow) (servers.Group, error) {
	program, count := row.program, 1
	if row.hasPeers {
		count = replicaCount
	}
	addresses, err := servers.FreeAddresses(ctx, count)
	if err != nil {
		return nil, err
	}
	if row.hasPeers {
		program = program.WithFlags(servers.PeerFlags(addresses)...)
	}
	return servers.StartGroup(ctx, addresses, func(int) *servers.Program { return program })
}

func runPeriod(trials []mixTrial) ([]periodFigures, error) {
	figures := make([]periodFigures, len(trials))
	var all errgroup.Group
	for i, t := range trials {
		all.Go(func() (err error) {
			if figures[i], err = t.generator.runPeriod(); err != nil {
				return fmt.Errorf("%s: %w", t.row, err)
			}
			return nil
		})
	}
	return figures, all.Wait()
}

func (t mixTrial) recordPeriod(ctx context.Context, f periodFigures, period time.Duration) error {
	if f.Elapsed > period+greatestOverrun {
		return fmt.Errorf("%s took %v for a period of %v; the machine is too busy", t.row, f.Elapsed, period)
	}
	t.record(report.MixTime, float64(f.ProcessorTime))
	t.record(report.MixLookupP50, f.LookupP50)
	t.record(report.MixLookupP99, f.LookupP99)
	t.record(report.MixRegistration, f.RegistrationP50)
	return t.recordMemory(ctx, report.MixMemory, t.servers[0])
}
