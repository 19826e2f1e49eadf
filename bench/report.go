package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

type report struct {
	*options
	contenders []contender
	skipped    []string
	results    results
}

func (r *report) write() error {
	markdown, path := r.markdown(), filepath.Join(r.out, "benchmarks.md")
	fmt.Print(markdown)
	progress("\nwriting %s and its chart", path)
	return errors.Join(
		os.MkdirAll(r.out, 0o750),
		os.WriteFile(path, []byte(markdown), 0o600),
		os.WriteFile(filepath.Join(r.out, "benchmarks.svg"), []byte(r.chart()), 0o600))
}

func (r *report) markdown() string {
	lines := []string{
		"# Benchmark results", "",
		fmt.Sprintf("Written by `make bench`. Each figure is the median of %d interleaved rounds, with the lowest and highest in brackets.", r.rounds), "",
		"- Hardware: " + hardware() + ", shared with the load generator",
		fmt.Sprintf("- Fleet: 16 groups of master and slave; %d topics, each on 4 groups; %d idle clients", r.topics, r.idleClients),
	}
	headings := []string{"Workload"}
	for _, c := range r.contenders {
		if headings = append(headings, c.name); c.version != "" {
			lines = append(lines, "- Version: "+c.version)
		}
	}
	for _, reason := range r.skipped {
		lines = append(lines, "- Skipped "+reason)
	}
	if r.standard {
		lines = slices.Concat(lines, []string{"", "![Medians and spread of the table below](benchmarks.svg)", ""}, r.table(headings, comparedMetrics))
	}
	if r.standard && r.growth {
		lines = append(lines, r.growthTables()...)
	}
	if r.large {
		lines = append(lines, r.largeFleetTables()...)
	}
	if r.replicas {
		lines = append(lines, r.replicaTables()...)
	}
	if r.controller {
		lines = append(lines, r.controllerTables()...)
	}
	lines = append(lines, "", "## Targets", "", "Ratios are of medians, against the better of Java's two figures.", "")
	lines = append(lines, tableHead("Target", "Measured", "Wanted", "Result")...)
	for _, t := range r.results.targets() {
		wanted, result := "≤ ", "**missed**"
		if t.atLeast {
			wanted = "≥ "
		}
		if t.met() {
			result = "met"
		}
		lines = append(lines, tableRow(t.title, figure(t.value), wanted+fmt.Sprintf("%.4g", t.bound), result))
	}
	return strings.Join(lines, "\n") + "\n"
}

// headingsFor returns a column for each server, alone and beside its variant.
func headingsFor(servers []contender, variantSuffix string) (alone, withVariants []string) {
	alone, withVariants = []string{"Workload"}, []string{"Workload"}
	for _, c := range servers {
		alone, withVariants = append(alone, c.name), append(withVariants, c.name, c.name+variantSuffix)
	}
	return alone, withVariants
}

func (r *report) growthTables() []string {
	builds, withTenfold := headingsFor(r.builds(), tenfoldSuffix)
	return slices.Concat([]string{"", "## Growth and watches", ""}, r.table(withTenfold, comparedMetrics), []string{""}, r.table(builds, growthMetrics))
}

func (r *report) largeFleetTables() []string {
	servers, withAged := headingsFor(r.largeFleetContenders(), agedSuffix)
	section := func(title, fleet string, table []string) []string {
		return append([]string{"", "## " + title, "", fleet, ""}, table...)
	}
	lines := slices.Concat(
		section("A wide fleet, fresh and aged", fmt.Sprintf("%d groups, each with all %d topics.", wideGroups, r.topics), r.table(withAged, wideMetrics)),
		section("A lost rack", fmt.Sprintf("%d of %d groups, with %d topics of their own each, close at once.", rackGroups/3, rackGroups, r.topics/rackDivisor),
			r.table(servers, []metric{rackGone, rackHeartbeat})))
	var metrics []metric
	for _, rush := range rushes {
		metrics = append(metrics, rush.time(), rush.refused(), rush.longestWait(), rush.memory())
	}
	return append(lines, section("A fleet that registers at once",
		fmt.Sprintf("On a server that has just started, in %d rounds. Every broker has the same %d topics, or a multiple.", r.rushRounds(), r.topics),
		r.table(servers, metrics))...)
}

func (r *report) table(headings []string, metrics []metric) []string {
	lines := tableHead(headings...)
	for _, m := range metrics {
		row := []string{m.title + " (" + m.unit + ")"}
		for _, server := range headings[1:] {
			row = append(row, r.results[cell{m, server}].String())
		}
		lines = append(lines, tableRow(row...))
	}
	return lines
}

func tableRow(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |" }

func tableHead(headings ...string) []string {
	return []string{tableRow(headings...), tableRow(slices.Repeat([]string{"---"}, len(headings))...)}
}

func hardware() string {
	description := fmt.Sprintf("%d cores, %s/%s", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	info, _ := os.ReadFile("/proc/cpuinfo") // Only Linux has it.
	if model := regexp.MustCompile(`model name\s*: (.*)`).FindSubmatch(info); model != nil {
		return string(model[1]) + ", " + description
	}
	return description
}
