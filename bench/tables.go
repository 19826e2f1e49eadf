package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// markdown returns benchmarks.md. It leaves out whatever was not measured.
func (r results) markdown() string {
	var notes strings.Builder
	for _, n := range r.notes {
		fmt.Fprintf(&notes, "- %s%s: %s\n", strings.ToUpper(n.key[:1]), strings.ReplaceAll(n.key[1:], "-", " "), n.text)
	}
	var inProcess, overTCP, large string
	for _, m := range mixes {
		inProcess += r.loadSection(m.workload())
	}
	for _, w := range speedWorkloads {
		overTCP += r.loadSection(w.workload)
	}
	for _, rush := range rushes {
		large += r.loadSection(rush.workload(), rush.time(), rush.refused(), rush.heartbeat(), rush.memory())
	}
	return "# Benchmark results\n\nWritten by `make bench-docs` from the [raw results](benchmarks.txt), all of one run. Each figure is the median of interleaved rounds, " +
		"with the lowest and highest in brackets. [Performance](performance.md) has the method.\n\n" + notes.String() +
		section("## Targets", "Ratios are of medians, against the better of Java's two figures.", r.targetTable()) +
		section("## Without sockets", "A read builds a route, and a write changes one topic. A read in a batch takes as long as its batch of 64.", inProcess+r.loadSection(pacedPair)) +
		section("## Over TCP", "![The main figures of this part](benchmarks.svg)", overTCP+section("### Start and memory", "", r.table(startTime, fleetMemory, idleMemory, allocations))) +
		section("## Large fleets", "", r.loadSection(wideLookups, wideMemory, wideSnapshot)+r.loadSection(wideChurn, wideJoin, wideLeave)+r.loadSection(rack, rackGone, rackHeartbeat)+large) +
		section("## GOMAXPROCS", "Throughput, with the processor time of an operation in brackets. All other tables have the greatest value.", r.sweepTable()) +
		section("## Watches", "From a change to each of 1,000 subscribers.", r.table(watchMetrics...)) +
		section("## Replicas", "Three servers with `peers` and `replicateKv` share the machine.", r.table(replicaRate, replicaShare, spreadMedian, spreadLongest, fillTime)) +
		section("## The controller", "The brokers are simulated, and a new master counts once request 1004 shows it.", r.table(controllerMetrics...))
}

// section is empty if its body is.
func section(heading, about, body string) string {
	if body == "" {
		return ""
	}
	if about != "" {
		heading += "\n\n" + about
	}
	return "\n" + heading + "\n\n" + strings.TrimPrefix(body, "\n")
}

func (r results) loadSection(w workload, further ...metric) string {
	body := r.table(w.metrics()...)
	if more := r.table(further...); more != "" {
		body += "\n" + more
	}
	return section("### "+w.title, w.about, body)
}

func (r results) serversWith(metrics ...metric) []string {
	servers := map[string]bool{}
	for c := range r.samples {
		if c.procs == r.procs && slices.ContainsFunc(metrics, func(m metric) bool { return m.name == c.name && m.unit == c.unit }) {
			servers[c.server] = true
		}
	}
	return slices.SortedFunc(maps.Keys(servers), compareServers)
}

// table has a row for each server. Percentiles come without their spread, for the table's width.
func (r results) table(metrics ...metric) string {
	metrics = slices.DeleteFunc(slices.Clone(metrics), func(m metric) bool { return len(r.serversWith(m)) == 0 })
	if len(metrics) == 0 {
		return ""
	}
	headings := []string{"Server"}
	for _, m := range metrics {
		headings = append(headings, m.title)
	}
	var rows strings.Builder
	for _, server := range r.serversWith(metrics...) {
		row := []string{server}
		for _, m := range metrics {
			if strings.HasSuffix(m.unit, "-ns") {
				row = append(row, m.format(r.of(m, server)))
			} else {
				row = append(row, m.formatSpread(r.all(m, server)))
			}
		}
		rows.WriteString(tableRow(row...))
	}
	return tableHead(headings...) + rows.String()
}

func (r results) sweepTable() string {
	var rows strings.Builder
	for _, w := range []workload{mixes[0].workload(), mixes[1].workload(), usualMix, pipelined, single} {
		for _, procs := range r.sweep() {
			at, row := r.at(procs), []string{w.title, fmt.Sprint(procs)}
			for _, name := range designNames {
				row = append(row, fmt.Sprintf("%s (%s)", w.rate().format(at.of(w.rate(), name)), w.cost().format(at.of(w.cost(), name))))
			}
			if len(at.serversWith(w.rate())) > 0 {
				rows.WriteString(tableRow(row...))
			}
		}
	}
	if rows.Len() == 0 || len(r.sweep()) < 2 {
		return ""
	}
	return tableHead(append([]string{"Workload", "GOMAXPROCS"}, designNames...)...) + rows.String()
}
