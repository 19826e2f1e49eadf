package report

import (
	"fmt"
	"math"

	"github.com/actor-namesrv/namesrv/bench/internal/servers"
)

// target is a figure that the project wants to keep within a bound.
type target struct {
	title     string
	value     float64 // NaN if it was not measured.
	direction string
	bound     float64
}

const atLeast, atMost = "≥", "≤"

func (r Results) targets() []target {
	const (
		millisecond  = 1e6
		floor, views = servers.Floor, servers.MutexAndViews
		javaSmall    = servers.JavaSmall
	)
	ours := func(m Metric) float64 { return r.median(m, servers.Ours) }
	worst := func(m Metric) float64 { return r.Samples(m, servers.Ours).Highest() }
	oursOver := func(m Metric, other string) float64 { return ours(m) / r.median(m, other) }
	overJava := func(m Metric) float64 { return ours(m) / r.javaMedian(m) }
	tenfold := func(m Metric) float64 { return 1 / oursOver(m, servers.Ours+TenfoldSuffix) }
	aged := func(m Metric) float64 { return 1 / oursOver(m, servers.Ours+AgedSuffix) }

	agedMemory := r.median(WideMemory, servers.Ours+AgedSuffix)
	mostRefusals := max(worst(manyBrokers.Refused), worst(manyTopics.Refused))
	longestSpread := r.Samples(SpreadLongest, WithPeers).Highest()
	return []target{
		{"A pipelined lookup: Java's processor time ÷ ours", 1 / overJava(pipelined.Cost()), atLeast, 15},
		{"A pipelined lookup: processor time ÷ the floor's", oursOver(pipelined.Cost(), floor), atMost, 3},
		{"Pipelined lookups a second ÷ the twin's", oursOver(pipelined.Rate(), servers.Twin), atLeast, 0.9},
		{"Allocations for a lookup", ours(Allocations), atMost, 0.01},
		{"A lookup sent alone: processor time ÷ the floor's", oursOver(single.Cost(), floor), atMost, 1.2},
		{"Lookups sent alone a second ÷ the floor's", oursOver(single.Rate(), floor), atLeast, 0.85},
		{"An unchanged registration: processor time ÷ the floor's", oursOver(unchanged.Cost(), floor), atMost, 2.5},
		{"A changed registration: Java's processor time ÷ ours", 1 / overJava(changed.Cost()), atLeast, 5},
		{"10% writes, many callers: processor time ÷ that of a mutex and Views",
			oursOver(usualMix.Cost(), views), atMost, 1.2},
		{"10% writes, one caller: the same", oursOver(loneCaller.Cost(), views), atMost, 1.2},
		{"Lookup p99 during registrations ÷ Java's", overJava(paced.Read(99)), atMost, 1.0 / 3},
		{"Watch p99 ÷ that of bare protoactor's fan-out", oursOver(WatchP99, Bare), atMost, 1.3},
		{"The same, if both acknowledge every event", oursOver(WatchP99, BareWithAcks), atMost, 1.3},
		{"Start, times faster than Java", 1 / overJava(StartTime), atLeast, 30},
		{"Memory with the fleet ÷ Java's", overJava(FleetMemory), atMost, 0.25},
		{"Memory with idle clients ÷ Java's", overJava(IdleMemory), atMost, 0.5},

		{"Ten times the topics: growth in lookup p99 during registrations", tenfold(paced.Read(99)), atMost, 2},
		{"Ten times the topics: growth in a lookup's time", 1 / tenfold(pipelined.Rate()), atMost, 1.5},
		{"Ten times the topics: growth in a registration's time", tenfold(changed.Write(50)), atMost, 10},
		{"Ten times the topics: growth in memory", tenfold(FleetMemory), atMost, 10},

		{"Wide fleet: a join or leave, ms", max(ours(WideJoin), ours(WideLeave)) / millisecond, atMost, 50},
		{"Wide fleet: memory, fresh or aged, MB", max(ours(WideMemory), agedMemory), atMost, 150},
		{"Aged ÷ fresh: a join's time", aged(WideJoin), atMost, 1.2},
		{"Aged ÷ fresh: a lookup's time", 1 / aged(WideLookups.Rate()), atMost, 1.2},
		{"Aged ÷ fresh: the snapshot's size", aged(WideSnapshot), atMost, 1.2},
		{"Lost rack, times faster than Java", 1 / oursOver(RackGone, servers.JavaLarge), atLeast, 10},
		{"Lost rack: the longest heartbeat of all rounds, ms", worst(RackHeartbeat) / millisecond, atMost, 50},
		{"Joining at once: the most refusals in any round", mostRefusals, atMost, 0},

		{"Lookups with peers ÷ without: the median round", r.median(ReplicaShare, WithPeers) / 100, atLeast, 0.95},
		{"A change spreads to both peers: the longest of all rounds, ms", longestSpread, atMost, 100},
		{"Filling from peers, ms", r.median(FillTime, WithPeers), atMost, 1000},

		{"A silent master is replaced: the latest of all rounds, ms", worst(SilentMaster), atMost, 100},
		{"A killed master is replaced ÷ Java's time", oursOver(KilledMaster, javaSmall), atMost, 1},
		{"A killed leader is replaced, times faster than Java", 1 / oursOver(KilledLeader, javaSmall), atLeast, 4},
		{"Changes of leader or master in a storm: the most in any round", worst(StormElections), atMost, 0},
		{"The controller's memory ÷ Java's", oursOver(ControllerMemory, javaSmall), atMost, 0.2},
	}
}

func (r Results) targetTable() string {
	var rows [][]string
	for _, t := range r.targets() {
		if math.IsNaN(t.value) {
			continue
		}
		result := "**missed**"
		if t.direction == atLeast && t.value >= t.bound || t.direction == atMost && t.value <= t.bound {
			result = "met"
		}
		wanted := fmt.Sprintf("%s %.4g", t.direction, t.bound)
		rows = append(rows, []string{t.title, threeDigits(t.value), wanted, result})
	}
	return markdownTable([]string{"Target", "Measured", "Wanted", "Result"}, rows)
}
