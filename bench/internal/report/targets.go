package report

import (
	"fmt"
	"math"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// target is a figure that the project wants to keep within a bound.
type target struct {
	title    string
	value    measured
	relation string
	bound    float64
}

const atLeast, atMost, below = "≥", "≤", "<"

// measured is the value of a target, which is NaN if it was not measured. If it is a ratio, it has the
// samples on each side of the division.
type measured struct {
	number                 float64
	numerator, denominator Samples
}

func ratio(numerator, denominator Samples) measured {
	return measured{numerator.Median() / denominator.Median(), numerator, denominator}
}

func number(value float64) measured { return measured{number: value} }

func (r Results) targets() []target {
	const (
		millisecond  = 1e6
		floor, views = servers.Floor, servers.MutexAndViews
	)
	ours := func(m Metric) Samples { return r.Samples(m, servers.Ours) }
	oursWith := func(m Metric, suffix string) Samples { return r.Samples(m, servers.Ours+suffix) }
	oursOver := func(m Metric, other string) measured { return ratio(ours(m), r.Samples(m, other)) }
	overJava := func(m Metric) measured { return oursOver(m, r.betterJava(m)) }
	javaOver := func(m Metric) measured { return ratio(r.Samples(m, r.betterJava(m)), ours(m)) }
	growth := func(m Metric, suffix string) measured { return ratio(oursWith(m, suffix), ours(m)) }

	slowerChange := max(ours(WideJoin).Median(), ours(WideLeave).Median()) / millisecond
	wideMemory := max(ours(WideMemory).Median(), oursWith(WideMemory, AgedSuffix).Median())
	mostRefusals := max(ours(manyBrokers.Refused).Highest(), ours(manyTopics.Refused).Highest())
	longestSpread := r.Samples(SpreadLongest, WithPeers).Highest()
	mixWithPeers := ratio(oursWith(MixTime, PeersSuffix), oursWith(MixTime, AloneSuffix))
	return []target{
		{"An ordinary day: processor time ÷ the floor's", oursOver(MixTime, floor), atMost, 1.2},
		{"An ordinary day: resident memory, MB", number(ours(MixMemory).Median()), atMost, 100},
		{"An ordinary day: processor time with peers ÷ without", mixWithPeers, atMost, 1.1},
		{"Memory of an idle client ÷ Java's", overJava(IdleClient), below, 1},

		{"A lookup sent alone: processor time ÷ the floor's", oursOver(single.Cost(), floor), atMost, 1.2},
		{"Lookups sent alone a second ÷ the floor's", oursOver(single.Rate(), floor), atLeast, 0.85},
		{"Allocations for a lookup", number(ours(Allocations).Median()), atMost, 0.01},
		{"An unchanged registration: processor time ÷ the floor's", oursOver(unchanged.Cost(), floor), atMost, 2.5},
		{"10% writes, many callers: processor time ÷ that of a mutex and Views",
			oursOver(tenthWrites.Cost(), views), atMost, 1.2},
		{"10% writes, one caller: the same", oursOver(loneCaller.Cost(), views), atMost, 1.2},
		{"Lookup p99 during registrations ÷ Java's", overJava(paced.Read(99)), atMost, 1.0 / 3},
		{"Start: Java's time ÷ ours", javaOver(StartTime), atLeast, 30},
		{"Memory with the fleet ÷ Java's", overJava(FleetMemory), atMost, 0.25},

		{"Ten times the topics: growth in lookup p99 during registrations",
			growth(paced.Read(99), TenfoldSuffix), atMost, 2},
		{"Ten times the topics: growth in memory", growth(FleetMemory, TenfoldSuffix), atMost, 10},

		{"Wide fleet: a join or leave, ms", number(slowerChange), atMost, 50},
		{"Wide fleet: memory, fresh or aged, MB", number(wideMemory), atMost, 150},
		{"Aged ÷ fresh: a join's time", growth(WideJoin, AgedSuffix), atMost, 1.2},
		{"Aged ÷ fresh: a lookup's time", oursOver(WideLookups.Rate(), servers.Ours+AgedSuffix), atMost, 1.2},
		{"Aged ÷ fresh: the snapshot's size", growth(WideSnapshot, AgedSuffix), atMost, 1.2},
		{"Joining at once: the most refusals in any round", number(mostRefusals), atMost, 0},

		{"A change spreads to both peers: the longest of all rounds, ms", number(longestSpread), atMost, 100},
		{"Filling from peers, ms", number(r.median(FillTime, WithPeers)), atMost, 1000},

		{"A silent master is replaced: the latest of all rounds, ms",
			number(ours(SilentMaster).Highest()), atMost, 100},
		{"A killed master is replaced: our time ÷ Java's", overJava(KilledMaster), atMost, 1},
		{"A killed leader is replaced: Java's time ÷ ours", javaOver(KilledLeader), atLeast, 4},
		{"Changes of leader or master in a storm: the most in any round",
			number(ours(StormElections).Highest()), atMost, 0},
		{"The controller's memory ÷ Java's", overJava(ControllerMemory), atMost, 0.2},
	}
}

func (r Results) targetTable() string {
	var rows [][]string
	for _, t := range r.targets() {
		if !math.IsNaN(t.value.number) {
			wanted := fmt.Sprintf("%s %.4g", t.relation, t.bound)
			rows = append(rows, []string{t.title, t.value.String(), wanted, t.result()})
		}
	}
	return markdownTable([]string{"Target", "Measured", "Wanted", "Result"}, rows)
}

// String adds a warning to a ratio whose two sides were not found to differ.
func (m measured) String() string {
	d := compare(m.numerator, m.denominator)
	if d.isFound() || d.finding == notMeasured {
		return threeDigits(m.number)
	}
	return fmt.Sprintf("%s (%s)", threeDigits(m.number), d)
}

// result goes by the medians. For a ratio, it also tests whether the rounds differ from the bound.
func (t target) result() string {
	isMet := map[string]bool{
		atLeast: t.value.number >= t.bound,
		atMost:  t.value.number <= t.bound,
		below:   t.value.number < t.bound,
	}
	result := "**missed**"
	if isMet[t.relation] {
		result = "met"
	}
	var atBound Samples
	for _, value := range t.value.denominator {
		atBound = append(atBound, t.bound*value)
	}
	if compare(t.value.numerator, atBound).finding == noDifference {
		result += ", within the noise"
	}
	return result
}
