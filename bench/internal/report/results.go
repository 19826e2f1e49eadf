// Package report knows which figures the benchmark has, holds their samples, and writes them as
// raw results, tables and charts. All that it writes follows from the raw results alone.
package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// The keys of the notes that the charts cite.
const (
	RoundsNote   = "rounds"
	HardwareNote = "hardware"
)

// Results holds the notes and samples of one run. Its methods add and read the samples of one
// value of GOMAXPROCS, and At gives access to the others. Copies share their content.
type Results struct {
	procs   int // Zero if the server's GOMAXPROCS is not known.
	notes   *[]note
	samples map[cell]Samples
}

type note struct{ key, text string }

// cell identifies one figure, which has a sample for each round.
type cell struct {
	name, server string
	procs        int
	unit         string
}

// NewResults returns empty results, for servers with that GOMAXPROCS.
func NewResults(procs int) Results { return Results{procs, new([]note), map[cell]Samples{}} }

// At returns the same results, for servers with another GOMAXPROCS.
func (r Results) At(procs int) Results { return Results{procs, r.notes, r.samples} }

// IsEmpty reports whether there is no sample, at any GOMAXPROCS.
func (r Results) IsEmpty() bool { return len(r.samples) == 0 }

// Note adds a line to the top of the report, unless it is there already.
func (r Results) Note(key, text string) {
	if !slices.Contains(*r.notes, note{key, text}) {
		*r.notes = append(*r.notes, note{key, text})
	}
}

func (r Results) noteText(key string) string {
	for _, n := range *r.notes {
		if n.key == key {
			return n.text
		}
	}
	return ""
}

// Add adds one round's sample. It keeps five digits, so that the raw results stay short and
// still give the very same report.
func (r Results) Add(m Metric, server string, value float64) {
	c := cell{m.name, server, r.procs, m.unit}
	value, _ = strconv.ParseFloat(fmt.Sprintf("%.5g", value), 64) // The text of any float parses.
	r.samples[c] = append(r.samples[c], value)
}

// Samples returns a server's samples of a metric.
func (r Results) Samples(m Metric, server string) Samples {
	return r.samples[cell{m.name, server, r.procs, m.unit}]
}

func (r Results) median(m Metric, server string) float64 { return r.Samples(m, server).Median() }

// betterJava returns the name of the Java server with the lower figure, or of the only one with any.
func (r Results) betterJava(m Metric) string {
	large, small := r.median(m, servers.JavaLarge), r.median(m, servers.JavaSmall)
	if small < large || math.IsNaN(large) {
		return servers.JavaSmall
	}
	return servers.JavaLarge
}

// allProcs returns the values of GOMAXPROCS that have samples, in rising order.
func (r Results) allProcs() []int {
	found := map[int]bool{}
	for c := range r.samples {
		found[c.procs] = true
	}
	return slices.Sorted(maps.Keys(found))
}

// serversWith returns the servers that have a sample of any of the metrics.
func (r Results) serversWith(metrics ...Metric) []string {
	found := map[string]bool{}
	for c := range r.samples {
		for _, m := range metrics {
			if c == (cell{m.name, c.server, r.procs, m.unit}) {
				found[c.server] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(found), compareServers)
}

// compareServers keeps the order of servers.All. A name with a suffix, such as "namesrv, aged",
// follows the plain name, and unknown names come last.
func compareServers(a, b string) int {
	rank := func(name string) int {
		for i, known := range servers.All {
			if strings.HasPrefix(name, known) {
				return i
			}
		}
		return len(servers.All)
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b))
}

// Samples are the values of one figure. Without any, the methods return NaN. That carries through
// every ratio, and a report shows it as a figure that was not measured.
type Samples []float64

// Median returns the middle value, or the mean of the two in the middle.
func (s Samples) Median() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// Highest returns the greatest value.
func (s Samples) Highest() float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return slices.Max(s)
}
