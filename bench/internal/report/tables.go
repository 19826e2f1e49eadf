package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

const aboutMix = "In the workload `mix`, every broker registers and every client asks for 20 routes, once in 30 s. " +
	"The servers of one form, such as TLS, run side by side, so compare only those with each other."

// Markdown returns benchmarks.md. It leaves out whatever was not measured.
func (r Results) Markdown() string {
	var notes strings.Builder
	for _, n := range *r.notes {
		label := strings.ToUpper(n.key[:1]) + strings.ReplaceAll(n.key[1:], "-", " ")
		fmt.Fprintf(&notes, "- %s: %s\n", label, n.text)
	}

	var inProcess, overTCP []string
	for _, m := range FlatOuts {
		inProcess = append(inProcess, r.workloadSection(m.Workload))
	}
	inProcess = append(inProcess, r.workloadSection(PacedInProcess))
	for _, w := range SpeedWorkloads {
		overTCP = append(overTCP, r.workloadSection(w))
	}
	startAndMemory := r.table(StartTime, FleetMemory, Allocations)
	overTCP = append(overTCP, section("### Start and memory", "", startAndMemory))
	largeFleets := []string{
		r.workloadSection(WideLookups, WideMemory, WideSnapshot),
		r.workloadSection(WideChurn, WideJoin, WideLeave),
		r.workloadSection(Rack, RackGone, RackHeartbeat),
	}
	for _, rush := range Rushes {
		largeFleets = append(largeFleets,
			r.workloadSection(rush.Workload, rush.Time, rush.Refused, rush.Heartbeat, rush.Memory))
	}

	return paragraphs(
		"# Benchmark results",
		"Written by `make bench-docs` from the [raw results](benchmarks.txt), all of one run. "+
			"Each figure is the median of its rounds, with the lowest and highest in brackets. "+
			"[This run](#this-run) names the machine, and [Performance](performance.md) has the method.",
		section("## An ordinary day", aboutMix, r.table(MixMetrics...), r.table(IdleClient)),
		section("## Targets", "Ratios are of medians. One is met or missed \"within the noise\" "+
			"if benchstat's test cannot tell the rounds from the bound.", r.targetTable()),
		section("## Without sockets", "A read builds a route, and a write changes one topic. "+
			"A read in a batch takes as long as its batch of 64.", inProcess...),
		section("## Over TCP", "![The main figures of this part](benchmarks.svg)", overTCP...),
		section("## Large fleets", "", largeFleets...),
		section("## GOMAXPROCS", "Throughput, with the processor time of an operation in brackets. "+
			"All other tables have the greatest value.", r.procsTable()),
		section("## Watches", "From a change to each of 1,000 subscribers.", r.table(WatchP50, WatchP99)),
		section("## Replicas", "Three servers with `peers` and `replicateKv` share the machine.",
			r.table(ReplicaRate, ReplicaShare, SpreadMedian, SpreadLongest, FillTime)),
		section("## The controller", "The brokers are simulated, and a new master counts once request 1004 shows it.",
			r.table(SilentMaster, KilledMaster, KilledLeader, StormElections, ControllerMemory)),
		section("## This run", "", notes.String()),
	)
}

// workloadSection has a table of the workload's own metrics, and one of any further ones.
func (r Results) workloadSection(w Workload, further ...Metric) string {
	metrics := []Metric{w.Rate(), w.Cost()}
	for _, latency := range []func(float64) Metric{w.Read, w.Write} {
		for _, p := range Percentiles {
			metrics = append(metrics, latency(p))
		}
	}
	return section("### "+w.Title, w.about, r.table(metrics...), r.table(further...))
}

// table has a row for each server, and a column for each metric that was measured.
func (r Results) table(metrics ...Metric) string {
	metrics = slices.DeleteFunc(slices.Clone(metrics), func(m Metric) bool { return len(r.serversWith(m)) == 0 })
	headings := []string{"Server"}
	for _, m := range metrics {
		headings = append(headings, m.Title)
	}
	var rows [][]string
	for _, server := range r.serversWith(metrics...) {
		row := []string{server}
		for _, m := range metrics {
			isPercentile := strings.HasPrefix(m.unit, "read-p") || strings.HasPrefix(m.unit, "write-p")
			if isPercentile { // With their ranges, the table would be too wide.
				row = append(row, r.formatMedian(m, server))
			} else {
				row = append(row, r.formatRange(m, server))
			}
		}
		rows = append(rows, row)
	}
	return markdownTable(headings, rows)
}

// procsTable shows how the designs scale. It is empty unless several values of GOMAXPROCS were measured.
func (r Results) procsTable() string {
	if len(r.allProcs()) < 2 {
		return ""
	}
	var rows [][]string
	for _, w := range []Workload{onlyReads.Workload, fewWrites.Workload, tenthWrites.Workload, pipelined, single} {
		for _, procs := range r.allProcs() {
			at := r.At(procs)
			if len(at.serversWith(w.Rate())) == 0 {
				continue
			}
			row := []string{w.Title, fmt.Sprint(procs)}
			for _, design := range servers.Designs {
				rate, cost := at.formatMedian(w.Rate(), design), at.formatMedian(w.Cost(), design)
				row = append(row, fmt.Sprintf("%s (%s)", rate, cost))
			}
			rows = append(rows, row)
		}
	}
	return markdownTable(append([]string{"Workload", "GOMAXPROCS"}, servers.Designs...), rows)
}
