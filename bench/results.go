package main

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// metric is one kind of figure. Its name and unit stand for it in the raw results.
type metric struct{ name, title, unit string }

type samples []float64

// median is NaN without samples, and so is all that is computed from it.
func (s samples) median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

func (s samples) highest() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Max(s)
}

// results is all that a report is made of. It reads and adds the figures of one GOMAXPROCS.
type results struct {
	*figures
	procs int
}

type figures struct {
	notes   []note
	samples map[cell]samples
}

type note struct{ key, text string }

// The notes that a report treats specially.
const (
	roundsNote   = "rounds"
	hardwareNote = "hardware"
	skippedNote  = "skipped"
)

type cell struct {
	name, server string
	procs        int
	unit         string
}

func newResults(procs int) results { return results{&figures{samples: map[cell]samples{}}, procs} }

func (r results) at(procs int) results { return results{r.figures, procs} }

func (r results) note(key, text string) {
	if n := (note{key, text}); !slices.Contains(r.notes, n) {
		r.notes = append(r.notes, n)
	}
}

func (r results) noted(key string) string {
	if i := slices.IndexFunc(r.notes, func(n note) bool { return n.key == key }); i >= 0 {
		return r.notes[i].text
	}
	return ""
}

// add rounds as the raw results do, so that they give the same report.
func (r results) add(m metric, server string, value float64) {
	c := cell{m.name, server, r.procs, m.unit}
	value, _ = strconv.ParseFloat(fmt.Sprintf("%.5g", value), 64) // It reads any float's text.
	r.samples[c] = append(r.samples[c], value)
}

func (r results) all(m metric, server string) samples {
	return r.samples[cell{m.name, server, r.procs, m.unit}]
}

func (r results) of(m metric, server string) float64 { return r.all(m, server).median() }

// sweep returns the values of GOMAXPROCS that have figures.
func (r results) sweep() []int {
	procs := map[int]bool{}
	for c := range r.samples {
		procs[c.procs] = true
	}
	return slices.Sorted(maps.Keys(procs))
}

// raw returns Go's benchmark format, which benchstat reads: a line for each round.
func (r results) raw() string {
	var text strings.Builder
	for _, n := range r.notes {
		fmt.Fprintf(&text, "%s: %s\n", n.key, n.text)
	}
	lines := map[cell][]string{}
	for _, c := range slices.SortedFunc(maps.Keys(r.samples), compareCells) {
		of := cell{c.name, c.server, c.procs, ""}
		for round, value := range r.samples[c] {
			if round == len(lines[of]) {
				lines[of] = append(lines[of], "")
			}
			lines[of][round] += fmt.Sprintf(" %s %s", strconv.FormatFloat(value, 'f', -1, 64), c.unit)
		}
	}
	for _, c := range slices.SortedFunc(maps.Keys(lines), compareCells) {
		name := "Benchmark" + c.name + "/server=" + strings.ReplaceAll(c.server, " ", "_")
		if c.procs > 0 {
			name += fmt.Sprint("-", c.procs)
		}
		for _, line := range lines[c] {
			fmt.Fprintf(&text, "%s 1%s\n", name, line)
		}
	}
	return text.String()
}

func compareCells(a, b cell) int {
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.procs, b.procs), compareServers(a.server, b.server), cmp.Compare(a.unit, b.unit))
}

func (r results) save(path string) error {
	progress("writing %s", path)
	return os.WriteFile(path, []byte(r.raw()), 0o600)
}

var (
	noteLine   = regexp.MustCompile(`^([a-z][a-z-]*): (\P{Cc}*)$`)
	figureLine = regexp.MustCompile(`^Benchmark(\S+)/server=(\S+?)(?:-(\d{1,4}))?\s+1((?:\s+\d+(?:\.\d+)?\s+\S+)+)$`)
)

// parseResults is the reverse of raw. It returns them at their greatest GOMAXPROCS.
func parseResults(text string) (results, error) {
	r := newResults(0)
	for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
		line = strings.TrimSpace(line)
		if n := noteLine.FindStringSubmatch(line); n != nil {
			r.note(n[1], n[2])
		} else if f := figureLine.FindStringSubmatch(line); f != nil {
			procs, _ := strconv.Atoi(f[3]) // Zero if there is none.
			for pair := range slices.Chunk(strings.Fields(f[4]), 2) {
				value, _ := strconv.ParseFloat(pair[0], 64) // The pattern has checked it.
				r.at(procs).add(metric{name: f[1], unit: pair[1]}, strings.ReplaceAll(f[2], "_", " "), value)
			}
			r.procs = max(r.procs, procs)
		} else if line != "" {
			return r, fmt.Errorf("line %d is neither a note nor a result of this benchmark: %.80q", i+1, line)
		}
	}
	return r, nil
}
