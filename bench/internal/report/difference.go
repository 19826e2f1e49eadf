package report

import (
	"slices"

	"golang.org/x/perf/benchmath"
)

// leastRounds is the fewest with which the test can find a difference at all.
const leastRounds = 4

// finding is what benchstat's test says about two sets of samples.
type finding int

const (
	notMeasured finding = iota
	tooFewRounds
	noDifference
	lower
	higher
)

// difference compares one figure with another. Whatever in a report says that two figures differ
// must come from here, so that the text is true whatever a run measures.
type difference struct {
	finding finding
	ratio   float64 // The first median ÷ the second, or NaN if one was not measured.
}

// compare uses the Mann-Whitney U test with an alpha of 0.05, as benchstat does.
func compare(first, second Samples) difference {
	d := difference{ratio: first.Median() / second.Median()}
	rounds := min(len(first), len(second))
	switch {
	case rounds == 0:
		d.finding = notMeasured
	case rounds < leastRounds:
		d.finding = tooFewRounds
	case d.ratio == 1 || !passesTest(first, second):
		d.finding = noDifference
	case d.ratio < 1:
		d.finding = lower
	default:
		d.finding = higher
	}
	return d
}

func passesTest(first, second Samples) bool {
	sample := func(s Samples) *benchmath.Sample { // NewSample sorts in place, and the rounds must keep their order.
		return benchmath.NewSample(slices.Clone(s), &benchmath.DefaultThresholds)
	}
	result := benchmath.AssumeNothing.Compare(sample(first), sample(second))
	return result.P <= result.Alpha
}

// difference says how one server's figure stands to the same figure of another.
func (r Results) difference(m Metric, server, other string) difference {
	return compare(r.Samples(m, server), r.Samples(m, other))
}

func (d difference) isFound() bool { return d.finding == lower || d.finding == higher }

// String returns words such as "2.50× lower".
func (d difference) String() string {
	switch d.finding {
	case lower:
		return threeDigits(1/d.ratio) + "× lower"
	case higher:
		return threeDigits(d.ratio) + "× higher"
	case noDifference:
		return "no difference was found"
	case tooFewRounds:
		return "too few rounds to tell"
	default:
		return noFigure
	}
}
