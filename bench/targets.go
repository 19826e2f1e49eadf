package main

import (
	"fmt"
	"math"
	"strings"
)

type target struct {
	title     string
	value     float64
	direction direction
	bound     float64
}

type direction string

const (
	atLeast direction = "≥"
	atMost  direction = "≤"
)

// java returns the lower of Java's two figures, or the only one.
func (r results) java(m metric) float64 {
	large, small := r.of(m, javaLargeName), r.of(m, javaSmallName)
	if small < large || math.IsNaN(large) {
		return small
	}
	return large
}

func (r results) targets() []target {
	const ms = 1e6
	ours := func(m metric) float64 { return r.of(m, oursName) }
	against := func(m metric, other string) float64 { return ours(m) / r.of(m, other) }
	tenfold := func(m metric) float64 { return 1 / against(m, oursName+tenfoldSuffix) }
	aged := func(m metric) float64 { return 1 / against(m, oursName+agedSuffix) }
	return []target{
		{"A pipelined lookup: Java's processor time ÷ ours", r.java(pipelined.cost()) / ours(pipelined.cost()), atLeast, 15},
		{"A pipelined lookup: processor time ÷ the floor's", against(pipelined.cost(), floorName), atMost, 3},
		{"Pipelined lookups a second ÷ the twin's", against(pipelined.rate(), twinName), atLeast, 0.9},
		{"Allocations for a lookup", ours(allocations), atMost, 0.01},
		{"A lookup sent alone: processor time ÷ the floor's", against(single.cost(), floorName), atMost, 1.2},
		{"Lookups sent alone a second ÷ the floor's", against(single.rate(), floorName), atLeast, 0.85},
		{"An unchanged registration: processor time ÷ the floor's", against(unchanged.cost(), floorName), atMost, 2.5},
		{"A changed registration: Java's processor time ÷ ours", r.java(changed.cost()) / ours(changed.cost()), atLeast, 5},
		{"10% writes, many callers: processor time ÷ that of a mutex and Views", against(usualMix.cost(), viewsName), atMost, 1.2},
		{"10% writes, one caller: the same", against(aloneMix.cost(), viewsName), atMost, 1.2},
		{"Lookup p99 during registrations ÷ Java's", ours(paced.read(99)) / r.java(paced.read(99)), atMost, 1.0 / 3},
		{"Watch p99 ÷ that of bare protoactor's fan-out", against(watchP99, bareName), atMost, 1.3},
		{"The same, if both acknowledge every event", against(watchP99, bareAckedName), atMost, 1.3},
		{"Start, times faster than Java", r.java(startTime) / ours(startTime), atLeast, 30},
		{"Memory with the fleet ÷ Java's", ours(fleetMemory) / r.java(fleetMemory), atMost, 0.25},
		{"Memory with idle clients ÷ Java's", ours(idleMemory) / r.java(idleMemory), atMost, 0.5},
		{"Ten times the topics: growth in lookup p99 during registrations", tenfold(paced.read(99)), atMost, 2},
		{"Ten times the topics: growth in a lookup's time", 1 / tenfold(pipelined.rate()), atMost, 1.5},
		{"Ten times the topics: growth in a registration's time", tenfold(changed.write(50)), atMost, 10},
		{"Ten times the topics: growth in memory", tenfold(fleetMemory), atMost, 10},
		{"Wide fleet: a join or leave, ms", max(ours(wideJoin), ours(wideLeave)) / ms, atMost, 50},
		{"Wide fleet: memory, fresh or aged, MB", max(ours(wideMemory), r.of(wideMemory, oursName+agedSuffix)), atMost, 150},
		{"Aged ÷ fresh: a join's time", aged(wideJoin), atMost, 1.2},
		{"Aged ÷ fresh: a lookup's time", 1 / aged(wideLookups.rate()), atMost, 1.2},
		{"Aged ÷ fresh: the snapshot's size", aged(wideSnapshot), atMost, 1.2},
		{"Lost rack, times faster than Java", 1 / against(rackGone, javaLargeName), atLeast, 10},
		{"Lost rack: the longest heartbeat of all rounds, ms", r.all(rackHeartbeat, oursName).highest() / ms, atMost, 50},
		{"Joining at once: the most refusals in any round", max(r.all(rushes[0].refused(), oursName).highest(), r.all(rushes[1].refused(), oursName).highest()), atMost, 0},
		{"Lookups with peers ÷ without: the median round", r.of(replicaShare, replicaName) / 100, atLeast, 0.95},
		{"A change spreads to both peers: the longest of all rounds, ms", r.all(spreadLongest, replicaName).highest(), atMost, 100},
		{"Filling from peers, ms", r.of(fillTime, replicaName), atMost, 1000},
		{"A silent master is replaced: the latest of all rounds, ms", r.all(silentMaster, oursName).highest(), atMost, 100},
		{"A killed master is replaced ÷ Java's time", against(killedMaster, javaSmallName), atMost, 1},
		{"A killed leader is replaced, times faster than Java", 1 / against(killedLeader, javaSmallName), atLeast, 4},
		{"Changes of leader or master in a storm: the most in any round", r.all(stormElections, oursName).highest(), atMost, 0},
		{"The controller's memory ÷ Java's", against(controllerMemory, javaSmallName), atMost, 0.2},
	}
}

func (r results) targetTable() string {
	var rows strings.Builder
	for _, t := range r.targets() {
		result := "**missed**"
		if t.direction == atLeast && t.value >= t.bound || t.direction == atMost && t.value <= t.bound {
			result = "met"
		}
		if !math.IsNaN(t.value) {
			rows.WriteString(tableRow(t.title, digits(t.value), fmt.Sprintf("%s %.4g", t.direction, t.bound), result))
		}
	}
	if rows.Len() == 0 {
		return ""
	}
	return tableHead("Target", "Measured", "Wanted", "Result") + rows.String()
}
