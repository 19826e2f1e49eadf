package report

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Raw returns the results in Go's benchmark format, which benchstat reads. Each round has a line,
// with the samples of all the metrics that share a name.
func (r Results) Raw() string {
	var text strings.Builder
	for _, n := range *r.notes {
		fmt.Fprintf(&text, "%s: %s\n", n.key, n.text)
	}
	lines := map[cell][]string{} // By a cell without its unit, then by round.
	for _, c := range slices.SortedFunc(maps.Keys(r.samples), compareCells) {
		key := cell{c.name, c.server, c.procs, ""}
		for round, value := range r.samples[c] {
			if round == len(lines[key]) {
				lines[key] = append(lines[key], "")
			}
			lines[key][round] += fmt.Sprintf(" %s %s", strconv.FormatFloat(value, 'f', -1, 64), c.unit)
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
	return cmp.Or(
		cmp.Compare(a.name, b.name),
		cmp.Compare(a.procs, b.procs),
		compareServers(a.server, b.server),
		cmp.Compare(a.unit, b.unit),
	)
}

var (
	lineEnd  = regexp.MustCompile(`\r\n?|\n`)
	noteLine = regexp.MustCompile(`^([a-z][a-z-]*): (\P{Cc}*)$`)

	// Its groups are the name, the server, GOMAXPROCS, and pairs of a value and a unit.
	sampleLine = regexp.MustCompile(`^Benchmark(\S+)/server=(\S+?)(?:-(\d{1,4}))?\s+1((?:\s+\d+(?:\.\d+)?\s+\S+)+)$`)
)

// parseRaw is the reverse of Raw. It returns the results at their greatest GOMAXPROCS.
func parseRaw(text string) (Results, error) {
	r := NewResults(0)
	for i, line := range lineEnd.Split(text, -1) {
		line = strings.TrimSpace(line)
		noteParts, sampleParts := noteLine.FindStringSubmatch(line), sampleLine.FindStringSubmatch(line)
		switch {
		case noteParts != nil:
			r.Note(noteParts[1], noteParts[2])
		case sampleParts != nil:
			name, server := sampleParts[1], strings.ReplaceAll(sampleParts[2], "_", " ")
			procs, _ := strconv.Atoi(sampleParts[3]) // It is zero if the line has none.
			for pair := range slices.Chunk(strings.Fields(sampleParts[4]), 2) {
				value, _ := strconv.ParseFloat(pair[0], 64) // The pattern has checked it.
				r.At(procs).Add(Metric{name: name, unit: pair[1]}, server, value)
			}
			r.procs = max(r.procs, procs)
		case line != "":
			return r, fmt.Errorf("line %d is neither a note nor a result of this benchmark: %.80q", i+1, line)
		}
	}
	return r, nil
}
